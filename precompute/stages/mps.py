"""Every patient's score for every shipped gene set, each set's Cox test, and the random sets to compare it with."""

from core.atlas.cohort import Cohort
from core.recipes.modules import ModuleControls, ModuleScores, ModuleTests
from core.recipes.recipe import Recipe


def recipes(cohort: Cohort, endpoint: str) -> list[Recipe]:
    return [ModuleScores(cohort), ModuleTests(cohort, endpoint), ModuleControls(cohort, endpoint)]
