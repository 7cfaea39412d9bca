"""Forests on modules and on subtypes. They run only when named."""

from core.atlas.cohort import Cohort
from core.methods.forest_comparison import N_REPEATS
from core.recipes.forests import ModuleForests, SubtypeForests, repeats
from core.recipes.recipe import Recipe


def recipes(cohort: Cohort, endpoint: str, n_repeats: int = 1) -> list[Recipe]:
    return [recipe for kind in (ModuleForests, SubtypeForests) for recipe in repeats(kind, cohort, endpoint, n_repeats)]


def repeated(cohort: Cohort, endpoint: str) -> list[Recipe]:
    return recipes(cohort, endpoint, N_REPEATS)
