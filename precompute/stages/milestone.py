"""Classifiers of survival past a cohort's default milestone. They run only when named."""

from core.atlas.cohort import Cohort
from core.recipes.milestone import milestone_recipes
from core.recipes.recipe import Recipe


def recipes(cohort: Cohort, endpoint: str) -> list[Recipe]:
    return list(milestone_recipes(cohort, endpoint))
