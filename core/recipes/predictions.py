"""Survival models of one layer, or of the clinical variables alone."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from core.atlas.cohort import Cohort, Patients
from core.atlas.files import Contents, publish_text
from core.atlas.layers import LAYERS
from core.atlas.store import Store
from core.errors import AnalysisError
from core.methods import models
from core.methods.covariates import CLINICAL, Design, design
from core.recipes.recipe import Recipe
from core.stats.arrays import Floats
from core.stats.outcome import MIN_GROUP
from core.stats.parallel import Progress

# With fewer, a training part falls below the ten events of any other estimate, and a test part has one or two.
MIN_MODEL_EVENTS = 15


@dataclass(frozen=True)
class Predictions(Recipe):
    """`splits` has a row for each model and split; `risks` a row a patient and a column a model."""

    kind, version = "models", 1

    layer: str | None
    endpoint: str
    splits: int = models.N_SPLITS

    @property
    def title(self) -> str:
        features = LAYERS[self.layer].title if self.layer else "Clinical"
        return f"{features} models in {self.cohort.name} ({self.endpoint})"

    def inputs(self) -> object:
        return self.cohort.digests["clinical"], self.cohort.digests[self.layer or "clinical"]

    @property
    def patients(self) -> Patients:
        return self.cohort.patients(self.cohort.endpoint(self.endpoint), self.layer)

    @property
    def clinical(self) -> Design:
        return design(self.patients.covariates, CLINICAL)

    def check(self) -> None:
        if (n_events := self.patients.outcome.n_events) < MIN_MODEL_EVENTS:
            raise AnalysisError(f"{self.title}: too few events ({n_events}); a model needs {MIN_MODEL_EVENTS}.")
        if not self.layer and not self.clinical.names:
            raise AnalysisError(f"{self.title}: age, sex, stage and grade are not recorded.")

    def molecular(self) -> Floats | None:
        """Patients × features. The filters here never see the outcome."""
        if not self.layer:
            return None
        layer, columns = self.cohort.layer(self.layer), self.patients.columns
        values = layer.values[np.ix_(layer.features["expressed"].to_numpy(), columns)]
        if layer.kind.grouped:
            values = values[np.nansum(values, axis=1) >= MIN_GROUP]
        return np.ascontiguousarray(values.T, dtype=float)

    def compute(self, progress: Progress) -> Contents:
        everyone, patients = self.cohort.patients(self.endpoint), self.patients
        splits = models.draw_splits(everyone.outcome.event, self.splits)[:, everyone.ids.get_indexer(patients.ids)]
        performance = models.evaluate(self.clinical.terms.T, self.molecular(), patients.outcome, splits, progress)
        by_split = [
            pd.DataFrame(
                {"model": name, "split": range(self.splits), "c_index": of.c_index, "n_features": of.n_features}
            )
            for name, of in performance.items()
        ]
        risks = pd.DataFrame({"patient": patients.ids, **{name: of.risk for name, of in performance.items()}})
        return {"splits": pd.concat(by_split), "risks": risks}


def _setting(cohort: Cohort) -> Path:
    return cohort.folder.parent / "splits"


def choose_splits(cohort: Cohort, n_splits: int) -> None:
    """Pages and tables show the models with the number of splits that was asked for last."""
    publish_text(str(n_splits), _setting(cohort), Store(cohort.home).scratch)


def model_recipes(cohort: Cohort, endpoint: str) -> list[Predictions]:
    n_splits = int(_setting(cohort).read_text()) if _setting(cohort).exists() else models.N_SPLITS
    return [Predictions(cohort, layer, endpoint, n_splits) for layer in (None, *cohort.manifest.layers)]
