"""Every patient's score for every shipped gene set, and the Cox tests of that score and of the fixed signature."""

from core.atlas.cohort import Cohort
from core.recipes.composites import Signatures
from core.recipes.modules import GeneBins, ModuleScores, ModuleTests
from core.recipes.recipe import Recipe
from core.recipes.set_inputs import UsableGenes


def recipes(cohort: Cohort, endpoint: str) -> list[Recipe]:
    scores = [UsableGenes(cohort), GeneBins(cohort), ModuleScores(cohort)]
    return [*scores, ModuleTests(cohort, endpoint), Signatures(cohort, endpoint)]
