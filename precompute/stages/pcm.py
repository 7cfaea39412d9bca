"""The prognostic modules among the shipped gene sets, with a calibrated false discovery rate."""

from core.atlas.cohort import Cohort
from core.recipes.modules import CriticalValues, ModuleTests, PrognosticModules
from core.recipes.recipe import Recipe


def recipes(cohort: Cohort, endpoint: str) -> list[Recipe]:
    return [ModuleTests(cohort, endpoint), CriticalValues(cohort, endpoint), PrognosticModules(cohort, endpoint)]
