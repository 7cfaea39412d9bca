"""Scores that add up a set's genes: CGES with fitted weights, and fixed signatures."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from core.atlas.cohort import Patients
from core.atlas.files import Contents
from core.atlas.gene_sets import gene_sets
from core.methods import cges, feature_scan, gsea
from core.methods.comparison import require_events
from core.methods.covariates import design
from core.methods.set_index import standardise
from core.recipes.scan import Scan
from core.recipes.set_inputs import Expression, MeasuredSets, SetRecipe, usable_expression
from core.stats.arrays import Floats
from core.stats.parallel import Progress, part

MIN_SIGNATURE_GENES = 5


@dataclass(frozen=True)
class Composite(SetRecipe):
    endpoint: str
    adjust: tuple[str, ...] = ()

    def check(self) -> None:
        super().check()
        self.cohort.endpoint(self.endpoint)


@dataclass(frozen=True)
class CompositeScreen(Composite):
    kind, version = "cges", 1

    @property
    def title(self) -> str:
        return f"CGES in {self.cohort.name} ({self.endpoint})"

    @property
    def gene_scan(self) -> Scan:
        return Scan(self.cohort, "expression", self.endpoint, self.adjust)

    def inputs(self) -> object:
        return super().inputs(), self.gene_scan.result.key

    def check(self) -> None:
        super().check()
        require_events(self.selection()[0].outcome)

    def selection(self) -> tuple[Patients, Floats, str]:
        """The patients with every covariate, their terms, and the covariates' names."""
        patients = self.cohort.patients(self.endpoint, "expression")
        adjustment = design(patients.covariates, self.adjust)
        return patients[adjustment.complete], adjustment.terms[:, adjustment.complete], ",".join(adjustment.names)

    def study(self, expression: Expression) -> cges.Study:
        patients, terms, _ = self.selection()
        return cges.Study.of(standardise(expression.values[:, patients.columns]), patients.outcome, terms)

    def _enrichment(self, expression: Expression, sets: MeasuredSets) -> pd.DataFrame:
        p = self.gene_scan.get().table()["p"].fillna(1).to_numpy()[expression.rows]
        return gsea.enrichment(-np.log10(np.maximum(p, 1e-300)), sets.index)

    def compute(self, progress: Progress) -> Contents:
        expression = usable_expression(self.cohort)
        sets = self.measured(expression.genes, cges.MIN_SET_SIZE)
        if not len(sets.index):
            return {"table": sets.none_testable(["p", "q"])}
        table = pd.concat(
            [
                cges.screen(self.study(expression), sets.index, part(progress, 0, 0.95)),
                self._enrichment(expression, sets),
            ],
            axis=1,
        )
        enriched = table["gsea_p"] < cges.MAX_GSEA_P
        table["prognostic"] = enriched & (table["q"] <= cges.MAX_Q)
        table["published_criteria"] = enriched & (table["p"] < 0.05)
        return {"table": sets.table(table).assign(adjusted_for=self.selection()[2])}

    def scores(self) -> pd.DataFrame:
        self.check()
        expression = usable_expression(self.cohort)
        sets = self.measured(expression.genes, cges.MIN_SET_SIZE)
        scores = cges.fitted_scores(self.study(expression), sets.index)
        return pd.DataFrame(scores, index=sets.names[sets.large_enough], columns=self.selection()[0].ids)


@dataclass(frozen=True)
class Signatures(Composite):
    """The mean of a set's z-scores, never refitted, and tested like a gene."""

    kind, version, quick = "signature", 1, True

    @property
    def title(self) -> str:
        return f"Fixed signatures in {self.cohort.name} ({self.endpoint})"

    def _scored(self) -> tuple[MeasuredSets, Floats]:
        expression = usable_expression(self.cohort)
        whole_sizes = gene_sets(self.store, self.sets).index.sizes
        sets = self.measured(expression.genes, np.clip(whole_sizes, 1, MIN_SIGNATURE_GENES))
        return sets, sets.index.means(standardise(expression.values))

    def compute(self, progress: Progress) -> Contents:
        (sets, scores), patients = self._scored(), self.cohort.patients(self.endpoint, "expression")
        table = feature_scan.scan_features(
            scores, patients.columns, patients.outcome, patients.covariates, adjust=self.adjust, progress=progress
        )
        return {"table": sets.table(table.assign(prognostic=table["q"] <= feature_scan.MAX_Q))}

    def scores(self) -> pd.DataFrame:
        self.check()
        sets, scores = self._scored()
        return pd.DataFrame(
            scores, index=sets.names[sets.large_enough], columns=self.cohort.layer("expression").patients
        )
