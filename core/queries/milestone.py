"""How well classifiers tell who passes a survival milestone, and which choices matter to that."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from core.atlas.cohort import Cohort
from core.errors import AnalysisError
from core.methods import milestone
from core.queries.fetching import stored
from core.recipes.milestone import Milestone, milestone_recipes
from core.stats.multiplicity import holm
from core.stats.resampling import resampled_t_test

SETTING = ["layer", "model", "filter", "size", "classifier"]
SUMMARY_COLUMNS = [
    *("features", "endpoint", "years", "events", "passed", "censored", "auc", "ci_low", "ci_high", "p", "p_holm"),
    *("clinical_auc", "gain", "gain_ci_low", "gain_ci_high", "gain_p", "gain_p_holm", "best_auc", "gain_n"),
]
TEST_SHARE = 1 / milestone.N_FOLDS


def _features(layer: str | None, model: str) -> str | None:
    """A layer's refitted clinical model serves only for pairing, and has no name."""
    return {"molecular": layer, "combined": f"clinical+{layer}"}.get(model) if layer else "clinical"


@dataclass(frozen=True)
class Survey:
    """The `possible` recipes of one milestone, of which some may not be stored yet. `skipped` explains the rest."""

    possible: list[Milestone]
    skipped: list[str]

    @cached_property
    def done(self) -> list[Milestone]:
        return [recipe for recipe in self.possible if recipe.result.stored]

    def settings(self) -> pd.DataFrame:
        """The ten-fold AUC of every combination."""
        tables = []
        for recipe in self.done or self.possible:
            folds = stored(recipe).table().assign(layer=recipe.layer or "clinical")
            means = folds.groupby(SETTING, sort=False)["auc"].mean().reset_index()
            means.insert(0, "features", [_features(recipe.layer, model) for model in means["model"]])
            tables.append(means.dropna(subset="features").assign(endpoint=recipe.endpoint, years=recipe.years))
        return pd.concat(tables, ignore_index=True)

    def summary(self) -> pd.DataFrame:
        """A row a group of features. Its AUC is the mean of all settings, so that none was picked for doing well."""
        rows, best = [], self.settings().groupby("features")["auc"].max()
        for recipe in self.done:
            folds = recipe.result.table().groupby(["fold", "model"], sort=False)
            by_fold, complete = (folds[column].mean().unstack(sort=False) for column in ("auc", "auc_complete"))
            for model, values in by_fold.items():
                if not (features := _features(recipe.layer, str(model))):
                    continue
                auc = resampled_t_test(values.to_numpy(), null=0.5, test_share=TEST_SHARE)
                row = {"features": features, "endpoint": recipe.endpoint, "years": recipe.years, "p": auc.p}
                row |= dict(zip(("events", "passed", "censored"), recipe.counts, strict=True))
                row |= {"auc": auc.mean, "ci_low": np.clip(auc.ci_low, 0, 1), "ci_high": np.clip(auc.ci_high, 0, 1)}
                if model == "combined":
                    gains = complete["combined"] - complete["clinical"]
                    gain = resampled_t_test(gains.to_numpy(), null=0, test_share=TEST_SHARE)
                    row |= {"clinical_auc": complete["clinical"].mean(), "gain": gain.mean, "gain_p": gain.p}
                    row |= {"gain_ci_low": gain.ci_low, "gain_ci_high": gain.ci_high, "gain_n": recipe.gain_n}
                rows.append(row | {"best_auc": best[features]})
        table = pd.DataFrame(rows, columns=SUMMARY_COLUMNS).astype({"gain_n": "Int64"})
        # Until every layer is in, a correction over only the finished ones would be too mild.
        for column in ("p", "gain_p") if self.done == self.possible else ():
            table[f"{column}_holm"] = holm(table[column].to_numpy(dtype=float))
        return table


def cohort_survey(cohort: Cohort, endpoint: str | None, years: float | None = None) -> Survey:
    """Raises if the cohort can give no part of it."""
    possible, errors = [], []
    for recipe in milestone_recipes(cohort, cohort.endpoint(endpoint), years):
        try:
            recipe.check()
            possible.append(recipe)
        except AnalysisError as error:
            errors.append(error)
    if not possible:
        raise AnalysisError(f"{errors[0]} Try another milestone, endpoint or cohort.")
    return Survey(possible, [str(error) for error in errors])


def finished_surveys(cohorts: Sequence[Cohort], endpoint: str) -> list[Survey]:
    """Of the cohorts that have one for this endpoint, each at its own default milestone."""
    surveys = []
    for cohort in cohorts:
        with suppress(AnalysisError):
            surveys.append(cohort_survey(cohort, endpoint))
    return [survey for survey in surveys if survey.done == survey.possible]


def variance_table(surveys: Sequence[Survey]) -> pd.DataFrame:
    """Over the models with molecular features: the clinical ones have no filter or size."""
    settings = pd.concat([survey.settings().assign(cohort=survey.possible[0].cohort.name) for survey in surveys])
    molecular = settings[settings["model"] != "clinical"].rename(columns={"model": "clinical"})
    if molecular.empty:
        raise AnalysisError("There are no classifiers on molecular data to compare.")
    factors = molecular[["cohort", "layer", "clinical", "classifier", "filter", "size"]]
    return milestone.variance_shares(factors, molecular["auc"].to_numpy())


MILESTONE_TABLES: dict[str, Callable[[Cohort, str], pd.DataFrame]] = {
    "milestone": lambda cohort, endpoint: cohort_survey(cohort, endpoint).summary(),
    "milestone_settings": lambda cohort, endpoint: cohort_survey(cohort, endpoint).settings(),
    "milestone_variance": lambda cohort, endpoint: variance_table([cohort_survey(cohort, endpoint)]),
}
