"""The Cox scan of one layer."""

from dataclasses import dataclass

from core.atlas.files import Contents
from core.atlas.layers import LAYERS
from core.methods.feature_scan import scan_features
from core.recipes.recipe import Recipe
from core.stats.parallel import Progress

STANDARD_ADJUSTMENT = ("age", "stage")
NEVER_MUTATED = "no patient has a mutation"


@dataclass(frozen=True)
class Scan(Recipe):
    kind, version, quick = "scan", 1, True

    layer: str
    endpoint: str
    adjust: tuple[str, ...] = ()

    @property
    def title(self) -> str:
        return f"{LAYERS[self.layer].title} in {self.cohort.name} ({self.endpoint}{', adjusted' * bool(self.adjust)})"

    def inputs(self) -> object:
        return self.cohort.digests["clinical"], self.cohort.digests[self.layer]

    def check(self) -> None:
        self.cohort.layer(self.layer)
        self.cohort.endpoint(self.endpoint)

    def compute(self, progress: Progress) -> Contents:
        layer, patients = self.cohort.layer(self.layer), self.cohort.patients(self.endpoint, self.layer)
        table = scan_features(
            layer.values,
            patients.columns,
            patients.outcome,
            patients.covariates,
            adjust=self.adjust,
            grouped=layer.kind.grouped,
            expressed=layer.features["expressed"].to_numpy(),
            progress=progress,
        )
        table.loc[table["n_exposed"] == 0, "note"] = NEVER_MUTATED
        return {"table": table.assign(feature=layer.features["feature"], gene=layer.features["gene"])}
