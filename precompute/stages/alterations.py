"""Each sequenced patient's actionable alterations, mutation burden and substitutions."""

from core.atlas.actionable import has_own_panel
from core.atlas.cohort import Cohort
from core.atlas.store import Store
from core.recipes.alterations import Alterations
from core.recipes.recipe import Recipe


def recipes(cohort: Cohort, endpoint: str) -> list[Recipe]:
    if "mutations" not in cohort.manifest.layers:
        return []
    return [Alterations(cohort), *[Alterations(cohort, own=True)] * has_own_panel(Store(cohort.home))]
