"""One cohort's prognostic modules and genes, tested in another cohort of the same cancer."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from core.atlas.cohort import Cohort
from core.atlas.files import Contents
from core.atlas.overlap import same_cancer, shared_patients
from core.errors import AnalysisError
from core.methods import mps, replication
from core.methods.comparison import require_events
from core.methods.feature_scan import MAX_Q
from core.recipes.modules import ModuleSurvival, ModuleTests, PrognosticModules
from core.recipes.scan import Scan
from core.stats.arrays import Bools, Numbers
from core.stats.outcome import Outcome
from core.stats.parallel import Progress, part

N_RANDOM = 2000
SEED = 2023
LISTS = (
    ("PCMs", "Modules by the paper's criteria", "Random modules"),
    ("Prognostic genes", "Genes with p < 0.05", "Random genes"),
)


def sister_cohorts(cohort: Cohort, cohorts: Sequence[Cohort]) -> list[Cohort]:
    """The others of this cancer that have expression, whether or not they share patients with it."""
    others = (other for other in cohorts if other.name != cohort.name and "expression" in other.manifest.layers)
    return [other for other in others if same_cancer(cohort, other)]


def shared_endpoint(cohort: Cohort, other: Cohort, preferred: str) -> str:
    """The preferred one if both record it, or if they share none; otherwise the first that they share."""
    shared = [name for name in cohort.manifest.endpoints if name in other.manifest.endpoints]
    return preferred if preferred in shared or not shared else shared[0]


def require_independent(cohort: Cohort, other: Cohort) -> None:
    if not same_cancer(cohort, other):
        raise AnalysisError(f"{other.name} and {cohort.name} are not of the same cancer.")
    if shared_patients(cohort, other):
        raise AnalysisError(f"{other.name} shares patients with {cohort.name}, so neither can confirm the other.")


def _summary(
    names: Sequence[str],
    strict: Bools,
    loose: Bools,
    direction: Numbers,
    second: pd.DataFrame,
    values: Numbers,
    outcome: Outcome,
) -> pd.DataFrame:
    """A row for the calibrated list, the paper's list, and a sample of the rest."""
    testable = ~np.isnan(direction) & second["hr"].notna().to_numpy()
    rest = np.random.default_rng(SEED).permutation(np.flatnonzero(testable & ~strict & ~loose))[:N_RANDOM]
    lists = {names[0]: strict & testable, names[1]: loose & testable, names[2]: np.isin(np.arange(len(strict)), rest)}
    used, verdicts = np.any(list(lists.values()), axis=0), replication.replication(direction, second)
    tests = replication.validate_lists(
        values[used], direction[used], {name: lists[name][used] for name in names[:2]}, outcome
    )
    counts = [
        (name, listed.sum(), *((verdicts[listed] == word).sum() for word in ("replicated", "contradicted")))
        for name, listed in lists.items()
    ]
    return pd.DataFrame(counts, columns=["list", "tested", "replicated", "contradicted"]).merge(tests, how="left")


@dataclass(frozen=True)
class Validation(ModuleSurvival):
    """`table` has a row for each module that meets the paper's criteria here; `summary` a row for each list."""

    kind, version = "validation", 1

    other: str

    @property
    def title(self) -> str:
        return f"The modules of {self.cohort.name} in {self.other} ({self.endpoint})"

    @cached_property
    def found(self) -> PrognosticModules:
        return PrognosticModules(self.cohort, self.endpoint, sets=self.sets)

    @cached_property
    def second(self) -> ModuleTests:
        return ModuleTests(self.store.cohort(self.other), self.endpoint, sets=self.sets)

    def inputs(self) -> object:
        return self.found.result.key, self.second.result.key, Scan.version

    def check(self) -> None:
        self.found.check()
        require_independent(self.cohort, self.second.cohort)
        self.second.check()
        require_events(self.second.patients.outcome)

    def _genes(self) -> pd.DataFrame:
        other, patients = self.second.cohort, self.second.patients
        first, second = (Scan(cohort, "expression", self.endpoint).get().table() for cohort in (self.cohort, other))
        first = first.set_index("feature").reindex(second["feature"])
        values, direction = other.layer("expression").values[:, patients.columns], np.sign(first["z"].to_numpy())
        strict, loose = first["q"].to_numpy() <= MAX_Q, first["p"].to_numpy() < 0.05
        return _summary(LISTS[1], strict, loose, direction, second, values, patients.outcome)

    def compute(self, progress: Progress) -> Contents:
        found, second = (
            self.found.get(part(progress, 0, 0.5)).table(),
            self.second.get(part(progress, 0.5, 0.8)).table(),
        )
        first, patients = ModuleTests(self.cohort, self.endpoint, sets=self.sets).get().table(), self.second.patients
        scores, direction = (
            self.second.scores.get().array("scores")[:, patients.columns],
            np.sign(first["z"].to_numpy()),
        )
        strict, loose = (found[name].eq(True).to_numpy() for name in ("prognostic", "published_criteria"))
        thresholded = mps.past_threshold(scores[loose], second["threshold"].to_numpy()[loose])
        table = (
            found.loc[loose, ["set", "genes", "prognostic", "exemplar"]].assign(
                hr_here=first["hr"],
                **second[["n", "events", "hr", "ci_low", "ci_high", "p"]][loose],
                replication=replication.replication(direction, second)[loose],
                published_rule=replication.meets_published_rule(thresholded, direction[loose], patients.outcome),
            )
            if loose.any()
            else pd.DataFrame(columns=["set"], dtype=str)
        )
        modules = _summary(LISTS[0], strict, loose, direction, second, scores, patients.outcome)
        return {"table": table, "summary": pd.concat([modules, self._genes()], ignore_index=True)}
