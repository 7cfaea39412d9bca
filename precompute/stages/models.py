"""LASSO-Cox and a forest on the clinical variables, on each layer, and on both."""

from core.atlas.cohort import Cohort
from core.recipes.predictions import model_recipes
from core.recipes.recipe import Recipe


def recipes(cohort: Cohort, endpoint: str) -> list[Recipe]:
    return list(model_recipes(cohort, endpoint))
