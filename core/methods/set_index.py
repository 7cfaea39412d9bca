"""Gene sets as rows of one cohort's expression matrix."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.stats.arrays import Bools, Floats, Ints, Numbers


@dataclass(frozen=True)
class SetIndex:
    """Set `i` holds the rows `members[bounds[i]:bounds[i + 1]]`."""

    bounds: Ints
    members: Ints

    @classmethod
    def of(cls, sets: Sequence[Numbers]) -> "SetIndex":
        bounds = np.cumsum([0, *map(len, sets)], dtype=np.int64)
        return cls(bounds, np.concatenate([np.empty(0, np.int64), *sets]).astype(np.int64))

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __getitem__(self, number: int) -> Ints:
        return self.members[self.bounds[number] : self.bounds[number + 1]]

    @property
    def sizes(self) -> Ints:
        return np.diff(self.bounds)

    def means(self, values: Floats) -> Floats:
        """Sets × patients: the mean of each set's rows of `values`."""
        return np.array([values[self[number]].mean(axis=0) for number in range(len(self))]).reshape(-1, values.shape[1])

    def subset(self, kept: Bools) -> "SetIndex":
        return SetIndex(np.append(0, np.cumsum(self.sizes[kept])), self.members[np.repeat(kept, self.sizes)])

    def renumbered(self, rows: Ints) -> "SetIndex":
        """The same sets with member `m` moved to `rows[m]`, or dropped where that is −1."""
        moved = rows[self.members]
        return SetIndex(np.append(0, np.cumsum(moved >= 0))[self.bounds], moved[moved >= 0])


def standardise(expression: Floats, reference: Bools | None = None) -> Floats:
    """Each gene's z-scores by the mean and SD (n − 1) of the `reference` patients. A missing value becomes 0."""
    basis = expression if reference is None else expression[:, reference]
    known = ~np.isnan(basis)
    n_known = known.sum(axis=1, keepdims=True)
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = np.sum(basis, axis=1, keepdims=True, where=known) / n_known
        sd = np.sqrt(np.sum((basis - mean) ** 2, axis=1, keepdims=True, where=known) / (n_known - 1))
        z: Floats = (expression - mean) / np.where(sd > 1e-10, sd, np.nan)
    z[np.isnan(z)] = 0
    return z
