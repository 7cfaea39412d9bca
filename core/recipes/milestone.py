"""Classifiers of survival past a milestone, for one layer or for the clinical variables alone."""

from dataclasses import dataclass

from core.atlas.cohort import Cohort
from core.atlas.files import Contents
from core.atlas.layers import LAYERS, layer_title
from core.errors import AnalysisError
from core.methods import milestone
from core.recipes.model_inputs import Population, population
from core.recipes.recipe import Recipe
from core.stats.parallel import Progress, one_blas_thread


@dataclass(frozen=True)
class Milestone(Recipe):
    """`table` has a row for each model, filter, size, classifier and fold."""

    kind, version, named_stage = "milestone", 2, "milestone"

    layer: str | None
    endpoint: str
    years: float

    @property
    def title(self) -> str:
        return f"{layer_title(self.layer)} classifiers of {self.years:g}-year {self.endpoint} in {self.cohort.name}"

    @property
    def population(self) -> Population:
        return population(self.cohort, self.layer, self.endpoint)

    @property
    def counts(self) -> tuple[int, int, int]:
        """Patients with the event by the milestone, followed past it, and censored before it."""
        failed, passed = milestone.answers(self.population.patients.outcome, self.years)
        return int(failed.sum()), int(passed.sum()), int((~failed & ~passed).sum())

    @property
    def gain_n(self) -> int:
        clinical, outcome = self.population.clinical().to_numpy(dtype=float), self.population.patients.outcome
        return int(milestone.complete_answers(clinical, outcome, self.years).sum())

    def inputs(self) -> object:
        return self.population.digests

    def check(self) -> None:
        failed, passed, _ = self.counts
        if min(failed, passed) < milestone.MIN_EACH:
            raise AnalysisError(
                f"{self.title}: {failed} had the event by then and {passed} were followed for longer; "
                f"{milestone.MIN_EACH} of each are needed."
            )
        self.population.check()

    def compute(self, progress: Progress) -> Contents:
        people = self.population
        clinical, molecular = (table.to_numpy(dtype=float) for table in (people.clinical(), people.molecular()))
        with one_blas_thread:  # the matrices are too small to gain from threads
            return {"table": milestone.survey(clinical, molecular, people.patients.outcome, self.years, progress)}


def milestone_recipes(cohort: Cohort, endpoint: str, years: float | None = None) -> list[Milestone]:
    """One for the clinical variables and one a layer; by default at the milestone that splits patients most evenly."""
    years = years or milestone.balanced_years(cohort.patients(endpoint).outcome)
    layers = filter(cohort.manifest.layers.__contains__, LAYERS)
    return [Milestone(cohort, layer, endpoint, float(years)) for layer in (None, *layers)]
