"""Cox regression for every feature of every layer, plain and adjusted for age and stage."""

from core.atlas.cohort import Cohort
from core.recipes.recipe import Recipe
from core.recipes.scan import STANDARD_ADJUSTMENT, Scan


def recipes(cohort: Cohort, endpoint: str) -> list[Recipe]:
    return [
        Scan(cohort, layer, endpoint, adjust)
        for adjust in ((), STANDARD_ADJUSTMENT)
        for layer in cohort.manifest.layers
    ]
