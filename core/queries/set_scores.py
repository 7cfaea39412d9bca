"""One gene set's score in one cohort's patients, and its survival curves."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from core.atlas.cohort import Cohort, Patients
from core.atlas.gene_sets import GeneSet
from core.atlas.genes import gene_table
from core.errors import AnalysisError
from core.methods import cges, gsea, mps
from core.methods.comparison import effect_of, require_events
from core.methods.grouping import Grouping, by_value
from core.methods.set_index import SetIndex
from core.queries.curves import (
    CurveOptions,
    Curves,
    continuous_curves,
    grouped_curves,
    held_out_curves,
    selected_patients,
)
from core.queries.fetching import Fetch
from core.recipes.composites import CompositeScreen, study_of
from core.recipes.modules import GeneBins, ModuleScores
from core.recipes.random_sets import Method, measured_set
from core.recipes.set_inputs import Genes, UsableGenes
from core.stats.arrays import Floats, Numbers
from core.stats.outcome import MIN_EVENTS, MIN_GROUP


def as_one_set(study: cges.Study) -> SetIndex:
    return SetIndex.of([np.arange(len(study.z))])


@dataclass(frozen=True)
class Scored:
    """A set, as one method scores it in one cohort. Reading `index` or `values` says why if it cannot."""

    cohort: Cohort
    chosen: GeneSet
    method: Method
    endpoint: str
    fetch: Fetch

    @cached_property
    def patients(self) -> Patients:
        return self.cohort.patients(self.cohort.endpoint(self.endpoint), "expression")

    @cached_property
    def usable(self) -> Genes:
        if self.method == "mps":
            self.fetch(bins := GeneBins(self.cohort))
            return bins.genes
        self.fetch(usable := UsableGenes(self.cohort))
        return usable.genes()

    @cached_property
    def index(self) -> SetIndex:
        """The set among the `usable` genes."""
        return measured_set(self.cohort, self.chosen, self.method, self.usable)

    @property
    def coverage(self) -> str:
        """A name that is no gene does not count."""
        measured, known = set(self.usable.names[self.index.members]), gene_table().genes
        n_genes = sum(name in measured or name in known for name in self.chosen.members)
        return f"{len(measured):,} of the set's {n_genes:,} genes"

    @cached_property
    def of_tumours(self) -> Floats:
        """For every tumour with expression. A composite score has only `values`, as it needs the outcome."""
        index = self.index
        if self.method == "signature":
            return self.usable.z.means(index)[0]
        stored = self.fetch(ModuleScores(self.cohort, sets=self.chosen.sets.source))
        if np.isnan(scores := stored.array("scores")[self.chosen.number].astype(float)).all():
            raise self.cohort.lacks(f"This set {stored.row(self.chosen.number)['note']}")
        return scores

    def study(self, patients: Patients | None = None, terms: Floats | None = None) -> cges.Study:
        require_events((patients := patients or self.patients).outcome)
        return study_of(self.usable, self.index.members, patients, terms)

    @cached_property
    def values(self) -> Floats:
        """For the `patients`. A composite score is held out."""
        if self.method == "cges":
            return cges.held_out_scores(study := self.study(), as_one_set(study))[0]
        require_events(self.patients.outcome)
        if np.ptp(values := self.of_tumours[self.patients.columns]) == 0:
            raise AnalysisError(f"Every patient of {self.cohort.name} has the same score for this set.")
        return values

    def member_z(self) -> pd.DataFrame:
        """Its measured genes × the `patients`."""
        z = self.usable.z.block(self.index.members)[:, self.patients.columns]
        return pd.DataFrame(z, self.usable.names[self.index.members], self.patients.ids)


def _module_groups(values: Floats, signs: Numbers, patients: Patients) -> Grouping:
    """MPS+ against MPS-. Most sets are clearly perturbed in too few patients for that, and split at the median."""
    n_minus, n_plus = np.count_nonzero(signs < 0), np.count_nonzero(signs > 0)
    if min(n_minus, n_plus) >= MIN_GROUP and patients.outcome[signs != 0].n_events >= MIN_EVENTS:
        description = "grouped by a score past the top 1% of its null, down (MPS-) or up (MPS+)"
        return Grouping(("MPS-", "MPS+"), np.select([signs < 0, signs > 0], [0, 1], -1), description)
    description = f"split at the median score, as too few are past its threshold ({n_plus} MPS+, {n_minus} MPS-)"
    return replace(by_value(values, patients.outcome), labels=("Low score", "High score"), description=description)


def module_curves(scored: Scored, options: CurveOptions) -> Curves:
    cohort, chosen = scored.cohort, scored.chosen
    patients, selection = selected_patients(cohort, "expression", options)
    values = scored.of_tumours[patients.columns]
    require_events(patients.outcome)
    threshold = scored.fetch(ModuleScores(cohort, sets=chosen.sets.source)).row(chosen.number)["threshold"]
    groups = _module_groups(values, np.sign(mps.past_threshold(values[None], np.array([threshold]))[0]), patients)
    continuous = effect_of(values, patients.outcome, patients.covariates, options.adjust, grouped=False)
    return replace(
        grouped_curves(cohort, patients, values, groups, options), continuous=continuous, selection=selection
    )


def signature_curves(scored: Scored, options: CurveOptions) -> Curves:
    patients, selection = selected_patients(scored.cohort, "expression", options)
    curves = continuous_curves(scored.cohort, patients, scored.of_tumours[patients.columns], options)
    return replace(curves, selection=selection)


def _screen(scored: Scored, adjust: tuple[str, ...]) -> CompositeScreen:
    recipe = CompositeScreen(scored.cohort, scored.endpoint, adjust, sets=scored.chosen.sets.source)
    recipe.check()
    return recipe


def composite_curves(scored: Scored, options: CurveOptions) -> tuple[Curves, dict[str, Any]]:
    """Curves of the held-out scores, and the set's stored test."""
    patients, terms, _ = (recipe := _screen(scored, options.adjust)).selection
    (scores,) = cges.held_out_scores(study := scored.study(patients, terms), as_one_set(study))
    return held_out_curves(scored.cohort, patients, scores, "score", options), scored.fetch(recipe).row(
        scored.chosen.number
    )


def composite_null(scored: Scored, adjust: tuple[str, ...]) -> tuple[Floats, str]:
    """The chi-square, then those of the shuffles behind its p; and what they are adjusted for."""
    patients, terms, adjusted_for = _screen(scored, adjust).selection
    return cges.permuted_statistics(study := scored.study(patients, terms), as_one_set(study))[0], adjusted_for


def enrichment_walk(scored: Scored, adjust: tuple[str, ...]) -> tuple[pd.DataFrame, int, pd.Series]:
    """Each member's `rank` and the running sum's `height` there; how many genes are ranked; and the test."""
    index, recipe = scored.index, _screen(scored, adjust)
    scored.fetch(recipe.gene_scan)
    ranked, rank_of = gsea.ranks_of(evidence := recipe.gene_evidence())
    members = index.members[np.argsort(rank_of[index.members])]
    ranks = rank_of[members]
    walk = {"gene": scored.usable.names[members], "rank": ranks + 1, "neg_log10_p": ranked[ranks]}
    return (
        pd.DataFrame(walk).assign(height=gsea.running_sum(ranks, ranked)),
        len(ranked),
        gsea.enrichment(evidence, index).iloc[0],
    )
