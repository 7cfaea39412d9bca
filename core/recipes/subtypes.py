"""A layer's consensus NMF subtypes, and the classifier that assigns them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from core.atlas.cohort import Cohort, Layer
from core.atlas.files import Contents
from core.atlas.layers import LAYERS
from core.errors import AnalysisError
from core.methods import subtype_classifier, subtypes
from core.methods.set_index import standardise
from core.recipes.recipe import Recipe
from core.stats.arrays import Bools, Floats, Ints, Numbers
from core.stats.outcome import MIN_GROUP
from core.stats.parallel import Progress, part

MIN_SHARED_FEATURES, MIN_SHARED_SHARE = 10, 0.25
# A cohort's values are scaled by its own patients, which a handful cannot do.
MIN_ASSIGNED_PATIENTS = 20


def usable_rows(layer: Layer, values: Numbers) -> Bools:
    """The features that are expressed, or mutated in a few of the patients whose `values` these are."""
    expressed = layer.features["expressed"].to_numpy()
    return expressed & (np.count_nonzero(values == 1, axis=1) >= MIN_GROUP) if layer.kind.grouped else expressed


@dataclass(frozen=True)
class Subtypes(Recipe):
    """`ranks` has a row a rank, and marks the `chosen` one if any is `usable`.

    `patients` and `markers` have rows for each usable rank, `runs_<rank>` is runs × tumours, and `rows` finds the
    clustered features in the layer.
    """

    kind, version = "subtypes", 1

    layer: str

    @property
    def title(self) -> str:
        return f"{LAYERS[self.layer].title} subtypes in {self.cohort.name}"

    def inputs(self) -> object:
        return self.cohort.digests[self.layer]

    def check(self) -> None:
        if (n := len(self.cohort.layer(self.layer).patients)) < subtypes.MIN_PATIENTS:
            raise AnalysisError(f"{self.title}: too few patients ({n}); subtypes need {subtypes.MIN_PATIENTS}.")

    def compute(self, progress: Progress) -> Contents:
        layer = self.cohort.layer(self.layer)
        rows = np.flatnonzero(usable_rows(layer, layer.values))
        rows = rows[subtypes.most_variable(layer.values[rows])]
        values, names = layer.values[rows].astype(float), layer.features["feature"].to_numpy()[rows]
        found = subtypes.cluster(values, progress=progress) if len(rows) > 1 else []
        chosen, usable = subtypes.choose_rank(found), [one for one in found if subtypes.choose_rank([one])]
        ranks = pd.DataFrame(
            [(one.rank, one.cophenetic, one.silhouette, one.smallest) for one in found],
            columns=["rank", "cophenetic", "silhouette", "smallest"],
        )
        ranks["usable"] = ranks["rank"].isin([one.rank for one in usable])
        ranks["chosen"] = ranks["rank"] == (chosen.rank if chosen else 0)
        if not usable:
            return {"ranks": ranks, "rows": rows}
        patients = [
            pd.DataFrame(
                {"rank": one.rank, "patient": layer.patients, "subtype": one.labels + 1, "agreement": one.agreement}
            )
            for one in usable
        ]
        markers = [subtypes.markers(values, names, one.labels).assign(rank=one.rank) for one in usable]
        runs = {f"runs_{one.rank}": one.runs for one in usable}
        return {"ranks": ranks, "rows": rows, "patients": pd.concat(patients), "markers": pd.concat(markers), **runs}


@dataclass(frozen=True)
class SubtypeClassifier(Recipe):
    """A `rank` of 0 is the chosen one. With a `target` cohort, it learns from the features that both have.

    `held_out` is tumours × subtypes of cross-validated probabilities, and `assigned` the same for the target's
    tumours. `features` has a row for each feature on offer, with its coefficients. Without subtypes it is empty.
    """

    kind, version = "subtype_classifier", 1

    layer: str
    rank: int = 0
    target: str = ""

    @property
    def subtypes(self) -> Subtypes:
        return Subtypes(self.cohort, self.layer)

    @property
    def title(self) -> str:
        return f"{self.subtypes.title}: " + (f"assignment in {self.target}" if self.target else "classifier")

    @property
    def target_cohort(self) -> Cohort:
        return self.store.cohort(self.target)

    def inputs(self) -> object:
        return self.subtypes.result.key, self.target and self.target_cohort.digests[self.layer]

    def check(self) -> None:
        self.subtypes.check()
        if self.target and (n := len(self.target_cohort.layer(self.layer).patients)) < MIN_ASSIGNED_PATIENTS:
            raise AnalysisError(
                f"{self.target} has too few patients ({n}) to put on the scale of {self.cohort.name}; "
                f"{MIN_ASSIGNED_PATIENTS} are needed."
            )

    def shared(self, rows: Ints) -> tuple[Ints, Floats]:
        """Those of `rows` that vary in the target too, and their values there. Refuses too few."""
        theirs = self.target_cohort.layer(self.layer)
        names = self.cohort.layer(self.layer).features["feature"].to_numpy()[rows]
        found = pd.Index(theirs.features["feature"]).get_indexer(pd.Index(names))
        measured = np.flatnonzero((found >= 0) & theirs.features["expressed"].to_numpy()[found])
        kept = measured[subtypes.most_variable(theirs.values[found[measured]])]
        needed = min(len(rows), max(MIN_SHARED_FEATURES, int(np.ceil(MIN_SHARED_SHARE * len(rows)))))
        if len(kept) < needed:
            raise AnalysisError(
                f"{self.target} has only {len(kept):,} of the {len(rows):,} features that define these subtypes; "
                f"{needed:,} are needed. Try another cohort or kind of data."
            )
        return rows[kept], theirs.values[found[kept]].astype(float)

    def compute(self, progress: Progress) -> Contents:
        found, layer = self.subtypes.get(part(progress, 0, 0.1)), self.cohort.layer(self.layer)
        ranks = found.table("ranks")
        wanted = ranks["rank"][ranks["usable"] & (ranks["rank"] == self.rank) if self.rank else ranks["chosen"]]
        if wanted.empty:
            return {"features": pd.DataFrame({"feature": pd.Series(dtype=str)})}
        patients, rows = found.table("patients"), found.array("rows")
        labels = patients["subtype"][patients["rank"] == wanted.iloc[0]].to_numpy() - 1
        rows, theirs = self.shared(rows) if self.target else (rows, np.empty((len(rows), 0)))
        classifier, held_out = subtype_classifier.train(
            layer.values[rows].astype(float), labels, part(progress, 0.1, 1)
        )
        coefficients = {f"subtype_{number}": row for number, row in enumerate(classifier.coefficients, 1)}
        return {
            "features": pd.DataFrame({"feature": layer.features["feature"].to_numpy()[rows], **coefficients}),
            "held_out": held_out,
            "assigned": classifier.probabilities(standardise(theirs)),
        }
