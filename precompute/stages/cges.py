"""Enrichment, composite score and permutation test for every shipped gene set."""

from core.atlas.cohort import Cohort
from core.recipes.composites import CompositeScreen, GeneWeights
from core.recipes.recipe import Recipe


def recipes(cohort: Cohort, endpoint: str) -> list[Recipe]:
    return [GeneWeights(cohort, endpoint), CompositeScreen(cohort, endpoint)]
