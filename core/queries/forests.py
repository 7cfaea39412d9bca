"""How forests on modules or subtypes compare with forests on other features."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd

from core.atlas.cohort import Cohort
from core.errors import AnalysisError
from core.methods import forest_comparison
from core.methods.clinical_terms import gain_patients
from core.methods.covariates import CLINICAL, design
from core.methods.forest_comparison import N_FOLDS, N_REPEATS
from core.queries.curves import CurveOptions, Curves, held_out_curves
from core.queries.fetching import stored
from core.recipes.forests import Contest, Forests, ModuleForests, SubtypeForests, repeats
from core.stats.arrays import Floats
from core.stats.multiplicity import holm
from core.stats.resampling import ResampledMean, resampled_t_test

COLUMNS = [
    *("subject", "rival", "features", "endpoint", "repeats", "n", "events", "c_index", "ci_low", "ci_high", "p"),
    *("p_holm", "gain", "gain_ci_low", "gain_ci_high", "gain_p", "gain_p_holm", "hr", "hr_ci_low", "hr_ci_high"),
    *("group_size", "published_p", "rival_c_index", "gain_n"),
]


def _tested(values: Floats, null: float) -> ResampledMean:
    return resampled_t_test(values, null=null, test_share=1 / N_FOLDS)


@dataclass(frozen=True)
class ForestResults:
    """Made by `forest_results`, from repeats that are stored."""

    recipes: tuple[Forests, ...]

    def _stacked(self, name: str) -> pd.DataFrame:
        return pd.concat([stored(recipe).table(name).assign(repeat=recipe.repeat) for recipe in self.recipes])

    @cached_property
    def risks(self) -> pd.DataFrame:
        return self._stacked("risks")

    @cached_property
    def feature_counts(self) -> pd.DataFrame:
        """For each group of features: its `min`, `median` and `max` number over the folds."""
        return self._stacked("features").groupby("group")["n_features"].agg(["min", "median", "max"])

    @property
    def empty_groups(self) -> list[str]:
        return list(self.feature_counts.index[self.feature_counts["max"] == 0])

    def modules(self) -> pd.DataFrame:
        """The share of the folds in which each set was a PCM, and was the strongest."""
        found, n_folds = self._stacked("modules"), N_FOLDS * len(self.recipes)
        strongest = found.drop_duplicates(["repeat", "fold"])["set"].value_counts()
        counts = pd.DataFrame({"found": found["set"].value_counts(), "strongest": strongest}).fillna(0) / n_folds
        table = counts.rename_axis("set").reset_index()
        return table.sort_values(["strongest", "found", "set"], ascending=[False, False, True], ignore_index=True)

    def _measured(self, risks: pd.DataFrame) -> tuple[Floats, pd.DataFrame]:
        """One model's C in every fold, and its hazard ratio in every repeat."""
        everyone, c_indices, ratios = self.recipes[0].cohort.patients(self.recipes[0].endpoint), [], []
        for _, rows in risks.groupby("repeat"):
            outcome = everyone.outcome[everyone.ids.get_indexer(pd.Index(rows["patient"]))]
            c_indices.append(
                forest_comparison.fold_concordances(rows["risk"].to_numpy(), outcome, rows["fold"].to_numpy())
            )
            ratios.append(forest_comparison.group_ratio(rows["percentile"].to_numpy(), outcome))
        return np.concatenate(c_indices), pd.DataFrame(ratios)

    def _gain_patients(self, contest: Contest) -> pd.Index:
        if "clinical" not in contest.rival.split("+"):
            return contest.patients
        everyone = self.recipes[0].cohort.patients(self.recipes[0].endpoint)
        rows = everyone.ids.isin(contest.patients)
        terms = design(everyone.covariates, CLINICAL).terms.T[rows]
        return everyone.ids[rows][gain_patients(terms, everyone.outcome[rows])]

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row a model. Gains and `published_p` are over the rival, on the same folds and `gain_n` patients."""
        first, rows = self.recipes[0], []
        everyone = first.cohort.patients(first.endpoint)
        models = dict(list(self.risks.groupby(["subject", "rival", "features"])))
        for contest in first.contests:
            if {contest.subject, *contest.rival.split("+")} & set(self.empty_groups):
                continue
            risks = {name: models[contest.subject, contest.rival, name] for name in contest.models}
            measured = paired = {name: self._measured(own) for name, own in risks.items()}
            if 0 < len(scored := self._gain_patients(contest)) < len(contest.patients):
                paired = {name: self._measured(own[own["patient"].isin(scored)]) for name, own in risks.items()}
            n, events = len(contest.patients), everyone.outcome[everyone.ids.isin(contest.patients)].n_events
            for name, (c_indices, ratios) in measured.items():
                c_index = _tested(c_indices, 0.5)
                row = {"subject": contest.subject, "rival": contest.rival, "features": name, "n": n, "events": events}
                row |= {"c_index": c_index.mean, "p": c_index.p, "group_size": forest_comparison.group_size(n)}
                row |= {"ci_low": np.clip(c_index.ci_low, 0, 1), "ci_high": np.clip(c_index.ci_high, 0, 1)}
                row |= {str(column): np.exp(np.log(values).mean()) for column, values in ratios.items()}
                if contest.rival and name != contest.rival and len(scored):
                    (own_c, own_ratios), (rival_c, rival_ratios) = paired[name], paired[contest.rival]
                    gain = _tested(own_c - rival_c, 0)
                    row |= {
                        "rival_c_index": _tested(rival_c, 0.5).mean,
                        "gain_n": len(scored),
                        "gain": gain.mean,
                        "gain_ci_low": gain.ci_low,
                        "gain_ci_high": gain.ci_high,
                        "gain_p": gain.p,
                    }
                    row["published_p"] = forest_comparison.published_p(
                        own_ratios["hr"].to_numpy(), rival_ratios["hr"].to_numpy()
                    )
                rows.append(row)
        if not rows:
            raise AnalysisError(f"{first.title}: none was found in any fold, so there is nothing to grow a forest on.")
        table = pd.DataFrame(rows, columns=COLUMNS).assign(endpoint=first.endpoint, repeats=len(self.recipes))
        table["gain_n"] = table["gain_n"].astype("Int64")
        table["gain_p_holm"] = holm(table["gain_p"].to_numpy(dtype=float))
        # The same model on the same patients stands in several comparisons, and is one test.
        distinct = table.groupby(["features", "n", "p"], dropna=False).ngroup().to_numpy()
        table["p_holm"] = holm(table["p"].groupby(distinct).first().to_numpy(dtype=float))[distinct]
        return table

    def curves(self, subject: str, rival: str, features: str) -> Curves:
        """The median split of each patient's held-out risk, averaged over the repeats."""
        cohort, endpoint = self.recipes[0].cohort, self.recipes[0].endpoint
        rows = self.risks[(self.risks[["subject", "rival", "features"]] == [subject, rival, features]).all(axis=1)]
        risk, everyone = rows.groupby("patient")["percentile"].mean(), cohort.patients(endpoint)
        patients = everyone[everyone.ids.isin(risk.index)]
        return held_out_curves(cohort, patients, risk[patients.ids].to_numpy(), "risk", CurveOptions(endpoint))


@lru_cache(maxsize=8)
def _remembered(recipes: tuple[Forests, ...], key: str) -> ForestResults:
    return ForestResults(recipes)


def forest_results(recipes: tuple[Forests, ...]) -> ForestResults:
    # An equal recipe leads to another result once gene sets are added.
    return _remembered(recipes, recipes[0].result.key)


def _stored(kind: type[Forests], cohort: Cohort, endpoint: str) -> ForestResults:
    """All ten repeats if they are there, or else the first."""
    recipes = repeats(kind, cohort, endpoint, N_REPEATS)
    stored(recipes[0])
    return forest_results(tuple(recipes if all(recipe.result.stored for recipe in recipes) else recipes[:1]))


FOREST_TABLES: dict[str, Callable[[Cohort, str], pd.DataFrame]] = {
    "module_forests": lambda cohort, endpoint: _stored(ModuleForests, cohort, endpoint).summary,
    "module_forest_risks": lambda cohort, endpoint: _stored(ModuleForests, cohort, endpoint).risks,
    "module_forest_sets": lambda cohort, endpoint: _stored(ModuleForests, cohort, endpoint).modules(),
    "subtype_forests": lambda cohort, endpoint: _stored(SubtypeForests, cohort, endpoint).summary,
}
