"""Consensus NMF subtypes of each layer, and their classifiers. They are the same for every endpoint."""

from core.atlas.cohort import Cohort
from core.recipes.recipe import Recipe
from core.recipes.subtypes import SubtypeClassifier, Subtypes


def recipes(cohort: Cohort, endpoint: str) -> list[Recipe]:
    return [recipe(cohort, layer) for recipe in (Subtypes, SubtypeClassifier) for layer in cohort.manifest.layers]
