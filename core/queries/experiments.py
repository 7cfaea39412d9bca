"""The studies that run on a button: learning curves, selection before the forest, and transfer."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from core.atlas.cohort import Cohort
from core.atlas.layers import endpoint_title, layer_kind
from core.errors import AnalysisError
from core.methods.experiments import SELECTIONS
from core.methods.models import MOLECULAR
from core.queries.fetching import stored
from core.queries.models import ModelName, cohort_models, mean_c_index, mean_gain
from core.recipes.model_inputs import population
from core.recipes.predictions import MAX_EXPERIMENT_SPLITS, ModelRecipe, chosen_splits
from core.recipes.transfer import Transfer


def experiment(kind: type[ModelRecipe], cohort: Cohort, layer: str, endpoint: str | None) -> ModelRecipe:
    """On the first of the benchmark's splits."""
    return kind(cohort, layer, cohort.endpoint(endpoint), min(chosen_splits(cohort), MAX_EXPERIMENT_SPLITS))


def learning_table(recipe: ModelRecipe) -> pd.DataFrame:
    """A share of the training patients is left out if any split then has too few events."""
    rows = [
        {
            "features": ModelName(recipe.layer, str(model)).features,
            "method": method,
            "fraction": fraction,
            "n_training": splits["n_training"].mean(),
            "splits": splits["c_index"].count(),
            **mean_c_index(splits["c_index"]),
        }
        for (model, method, fraction), splits in stored(recipe)
        .table()
        .groupby(["model", "method", "fraction"], sort=False)
        if splits["enough_events"].all()
    ]
    if not rows:
        raise AnalysisError(f"{recipe.title}: the training parts have too few events.")
    return pd.DataFrame(rows).drop(columns="p")


def selection_table(recipe: ModelRecipe) -> pd.DataFrame:
    """Gains are over the forest that gets every feature that passed the filter."""
    rows = []
    for model, own in stored(recipe).table().groupby("model", sort=False):
        baseline = own.loc[own["selection"] == SELECTIONS[0], "c_index"]
        for selection, splits in own.groupby("selection", sort=False):
            named = {"features": ModelName(recipe.layer, str(model)).features, "selection": selection}
            gain = {} if selection == SELECTIONS[0] else mean_gain(splits["c_index"], baseline)
            rows.append(named | {"selected": splits["n_features"].median(), **mean_c_index(splits["c_index"]), **gain})
    return pd.DataFrame(rows).drop(columns="p")


def transfer_among(cohorts: Sequence[Cohort], layer: str, endpoint: str) -> Transfer:
    """Among all that have the layer, the endpoint and enough events."""
    able = []
    for cohort in cohorts:
        with suppress(AnalysisError):
            population(cohort, layer, cohort.endpoint(endpoint)).check()
            able.append(cohort)
    if len(able) < 2:
        raise AnalysisError(
            f"Transfer needs two cohorts with {layer_kind(layer).noun} data and enough events of "
            f"{endpoint_title(endpoint)}. Try another layer or endpoint, or add cohorts."
        )
    return Transfer(able[0], layer, endpoint, tuple(cohort.name for cohort in able[1:]))


def transfer_table(recipe: Transfer) -> pd.DataFrame:
    """`c_index_own` is that of the test cohort's own LASSO in the benchmark, once that is stored."""
    own = {}
    for of in recipe.populations():
        own[of.cohort.name] = np.nan
        with suppress(AnalysisError):
            if (models := cohort_models(of.cohort, of.endpoint, stored)).complete:
                own[of.cohort.name] = models.splits(ModelName(of.layer, MOLECULAR))["c_index"].mean()
    table = stored(recipe).table()
    return table.assign(c_index_own=table["test"].map(own))
