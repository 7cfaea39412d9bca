"""Module perturbation scores, their Cox tests, the prognostic modules among them, and their controls."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from core.atlas.cohort import Patients
from core.atlas.files import Contents
from core.atlas.gene_sets import gene_sets, sets_digest
from core.errors import AnalysisError
from core.methods import mps, pcm, set_controls
from core.methods.comparison import require_events
from core.methods.feature_scan import scan_features
from core.methods.set_index import standardise
from core.recipes.set_inputs import Expression, SetRecipe, usable_expression
from core.stats.parallel import Progress, part


@dataclass(frozen=True)
class ModuleRecipe(SetRecipe):
    def _require_genes(self, n_genes: int) -> None:
        if n_genes < mps.MIN_MEASURED_GENES:
            raise self.cohort.lacks(
                f"MPS does not work on a small panel: it needs {mps.MIN_MEASURED_GENES:,} measured genes, "
                f"and there are {n_genes:,}"
            )

    def check(self) -> None:
        super().check()
        self._require_genes(self.cohort.manifest.layers["expression"].features)

    def background(self) -> Expression:
        expression = usable_expression(self.cohort, coding_only=True)
        if len(expression.genes) < mps.MIN_MEASURED_GENES // 2:
            self._require_genes(len(expression.genes))
        return expression


@dataclass(frozen=True)
class ModuleScores(ModuleRecipe):
    """`scores` is sets × tumours, before the threshold that `table` holds; NaN for a set that is too small."""

    kind, version = "mps_scores", 1

    @property
    def title(self) -> str:
        return f"MPS in {self.cohort.name}"

    def inputs(self) -> object:
        return self.cohort.digests["expression"], sets_digest(self.store, self.sets)

    def compute(self, progress: Progress) -> Contents:
        expression = self.background()
        sets = self.measured(expression.genes, mps.MIN_SET_SIZE)
        null = mps.null_for(sets.index.sizes, len(expression.genes))
        scores = np.full((len(sets.names), expression.values.shape[1]), np.nan, np.float32)
        scores[sets.large_enough] = mps.module_scores(standardise(expression.values), sets.index, null, progress)
        return {"scores": scores, "table": sets.table(pd.DataFrame({"threshold": null.threshold}))}


@dataclass(frozen=True)
class ModuleSurvival(ModuleRecipe):
    endpoint: str

    @property
    def scores(self) -> ModuleScores:
        return ModuleScores(self.cohort, sets=self.sets)

    @property
    def patients(self) -> Patients:
        return self.cohort.patients(self.endpoint, "expression")

    def inputs(self) -> object:
        return self.cohort.digests["clinical"], self.scores.result.key

    def check(self) -> None:
        super().check()
        self.cohort.endpoint(self.endpoint)


@dataclass(frozen=True)
class ModuleTests(ModuleSurvival):
    """Cox regression on each continuous score."""

    kind, version, quick = "mps", 1, True

    adjust: tuple[str, ...] = ()

    @property
    def title(self) -> str:
        return f"MPS survival tests in {self.cohort.name} ({self.endpoint})"

    def compute(self, progress: Progress) -> Contents:
        scores, patients = self.scores.get(part(progress, 0, 0.8)), self.patients
        sets = scores.table()
        tests = scan_features(
            scores.array("scores"), patients.columns, patients.outcome, patients.covariates, adjust=self.adjust
        )
        scored = sets["note"] == ""
        tests = tests.assign(note=tests["note"].where(scored, sets["note"]), **sets[["set", "genes", "threshold"]])
        for count in ("n", "events"):
            tests[count] = tests[count].astype("Int64").where(scored)
        return {"table": tests.rename(columns={"q": "cox_q"})}


@dataclass(frozen=True)
class PrognosticModules(ModuleSurvival):
    kind, version = "pcm", 1

    @property
    def title(self) -> str:
        return f"Prognostic modules in {self.cohort.name} ({self.endpoint})"

    def check(self) -> None:
        super().check()
        outcome = self.patients.outcome
        require_events(outcome)
        if not pcm.group_sizes(len(outcome)):
            raise AnalysisError(
                f"The PCM procedure needs more than {2 * pcm.GROUP_SIZES[0]} patients; "
                f"{self.cohort.name} has {len(outcome)} with expression and {self.endpoint}."
            )

    def compute(self, progress: Progress) -> Contents:
        scores = self.scores.get(part(progress, 0, 0.1)).array("scores")
        expression, patients = self.background(), self.patients
        sets = self.measured(expression.genes, mps.MIN_SET_SIZE)
        if not len(sets.index):
            return {"table": sets.none_testable(["q", "published_criteria", "group_size", "log_rank_chi2"])}
        folded = pcm.score_folds(
            expression.values[:, patients.columns],
            sets.index,
            scores[np.ix_(sets.large_enough, patients.columns)],
            progress=part(progress, 0.1, 0.4),
        )
        return {"table": sets.table(pcm.find_pcms(folded, patients.outcome, progress=part(progress, 0.4, 1)))}


@dataclass(frozen=True)
class ModuleControls(ModuleSurvival):
    """How well random sets of each size do, and each tumour's `proliferation` score."""

    kind, version, quick = "mps_controls", 1, True

    @property
    def title(self) -> str:
        return f"Random gene sets in {self.cohort.name} ({self.endpoint})"

    def compute(self, progress: Progress) -> Contents:
        expression, patients = self.background(), self.patients
        z = standardise(expression.values)
        hallmarks = gene_sets(self.store, "H")
        index = hallmarks.among(expression.genes)
        markers = [
            index[number] for number in np.flatnonzero(hallmarks.table["set"].isin(set_controls.PROLIFERATION)).tolist()
        ]
        return {
            "table": set_controls.random_set_tests(z, patients.columns, patients.outcome, progress),
            "proliferation": set_controls.proliferation_score(z, np.unique(np.concatenate(markers))),
        }
