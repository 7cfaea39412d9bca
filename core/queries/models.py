"""How well the survival models predict, and their risk groups."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from core.atlas.cohort import Cohort
from core.atlas.results import Result
from core.errors import AnalysisError, PendingError
from core.methods.models import TEST_SHARE
from core.queries.curves import CurveOptions, Curves, held_out_curves
from core.queries.fetching import Fetch, Gathering
from core.recipes.predictions import Predictions, model_recipes
from core.stats.multiplicity import holm
from core.stats.resampling import resampled_t_test

METHOD = "lasso_cox"
COLUMNS = [
    *("features", "method", "splits", "c_index", "endpoint", "n", "events", "ci_low", "ci_high", "p", "p_holm"),
    *("clinical_c_index", "gain", "gain_ci_low", "gain_ci_high", "gain_p", "gain_p_holm", "selected", "clinical"),
]


def _features(recipe: Predictions, model: str) -> str | None:
    """The public name of a model. A layer's refitted clinical model serves only for pairing, and has none."""
    if not recipe.layer:
        return "clinical"
    return {"molecular": recipe.layer, "combined": f"clinical+{recipe.layer}"}.get(model)


@dataclass(frozen=True)
class Models:
    """`skipped` says why a model is missing."""

    endpoint: str
    results: dict[Predictions, Result]
    waiting: list[PendingError]
    skipped: list[str]

    def by_split(self) -> pd.DataFrame:
        tables = []
        for recipe, result in self.results.items():
            splits = result.table("splits")
            names = [_features(recipe, model) for model in splits["model"]]
            tables.append(splits.assign(features=names, method=METHOD).dropna(subset="features"))
        return pd.concat(tables)[["features", "method", "split", "c_index", "n_features"]]

    def risks(self) -> pd.DataFrame:
        """Out-of-fold log relative hazards: a row a patient, a column a model."""
        columns = {}
        for recipe, result in self.results.items():
            for model, risks in result.table("risks").set_index("patient").items():
                if features := _features(recipe, str(model)):
                    columns[features] = risks
        return pd.DataFrame(columns).rename_axis("patient").reset_index()

    def summary(self) -> pd.DataFrame:
        rows = [row for recipe, result in self.results.items() for row in _summaries(recipe, result)]
        table = pd.DataFrame(rows, columns=COLUMNS).assign(method=METHOD, endpoint=self.endpoint)
        # Until every model is in, a correction over only the finished ones would be too mild.
        for column in ("p", "gain_p") if not self.waiting else ():
            table[f"{column}_holm"] = holm(table[column].to_numpy(dtype=float))
        return table


def _summaries(recipe: Predictions, result: Result) -> list[dict[str, object]]:
    splits, outcome = result.table("splits"), recipe.patients.outcome
    by_model = {str(model): rows for model, rows in splits.groupby("model", sort=False)}
    summaries = []
    for model, rows in by_model.items():
        if not (features := _features(recipe, model)):
            continue
        c_index = resampled_t_test(rows["c_index"].to_numpy(), null=0.5, test_share=TEST_SHARE)
        summary: dict[str, object] = {
            "features": features,
            "splits": rows["c_index"].count(),
            "n": len(outcome),
            "events": outcome.n_events,
            "c_index": c_index.mean,
            "ci_low": np.clip(c_index.ci_low, 0, 1),
            "ci_high": np.clip(c_index.ci_high, 0, 1),
            "p": c_index.p,
            "selected": rows["n_features"].median(),
            "clinical": "" if model == "molecular" else ",".join(recipe.clinical.names),
        }
        if model == "combined":
            baseline = by_model["clinical"]["c_index"]
            gain = resampled_t_test(rows["c_index"].to_numpy() - baseline.to_numpy(), null=0, test_share=TEST_SHARE)
            summary |= {"clinical_c_index": baseline.mean(), "gain": gain.mean, "gain_p": gain.p}
            summary |= {"gain_ci_low": gain.ci_low, "gain_ci_high": gain.ci_high}
        summaries.append(summary)
    return summaries


def cohort_models(cohort: Cohort, endpoint: str | None, fetch: Fetch) -> Models:
    """Raises if not one model is there."""
    gather, endpoint = Gathering(fetch), cohort.endpoint(endpoint)
    fetched = {recipe: gather(recipe) for recipe in model_recipes(cohort, endpoint)}
    results = {recipe: result for recipe, result in fetched.items() if isinstance(result, Result)}
    errors = [error for error in fetched.values() if isinstance(error, AnalysisError)]
    if not results:
        raise gather.waiting[0] if gather.waiting else errors[-1]
    return Models(endpoint, results, gather.waiting, [str(error) for error in errors if error not in gather.waiting])


def risk_curves(cohort: Cohort, models: Models, features: str) -> Curves:
    risks, patients = models.risks().set_index("patient"), cohort.patients(models.endpoint)
    values = risks[features].reindex(patients.ids).to_numpy()
    patients, values = patients[~np.isnan(values)], values[~np.isnan(values)]
    if np.mean(values == 0) > 0.5:
        raise AnalysisError("This model mostly selects no feature, so it does not tell patients apart. Try another.")
    return held_out_curves(cohort, patients, values, "risk", CurveOptions(models.endpoint))
