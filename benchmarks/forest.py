"""The forest beside its peers, in one run: `python -m benchmarks.forest`. Needs R's ranger and randomForestSRC.

All grow the same number of trees with the same leaf size, features a split and threads, and are scored on 2,000 new
patients. Where a peer would take minutes it grows fewer trees: its time is scaled up from two sizes, so that its fixed
cost is not, and its C-index stands beside ours with as few.
"""

import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sksurv.ensemble import RandomSurvivalForest as PeerForest
from sksurv.util import Surv

from core.stats.concordance import concordance
from core.stats.forest import RandomSurvivalForest
from core.stats.parallel import n_threads
from tests.simulate import correlated_expression, survival

N_TREES, LEAF, N_TEST = 1000, 15, 2000
PEER_SECONDS = 8
R_SETTINGS = (
    *(f"ranger {rule}" for rule in ("logrank", "extratrees", "maxstat")),
    *(f"randomForestSRC {rule}" for rule in ("logrank 10", "logrank 1", "random 1")),
)


class Problem:
    def __init__(self, n: int, n_features: int, folder: Path) -> None:
        random = np.random.default_rng(0)
        values, factors = correlated_expression(random, n_features, n + N_TEST)
        outcome = survival(random, 0.6 * factors[0] + 0.5 * values[1] + 0.4 * values[2] * values[3] - 0.5, rounding=1)
        self.training, self.test = np.split(np.ascontiguousarray(values.T), [n])
        self.y, self.test_outcome = (
            Surv.from_arrays(outcome.event[:n], outcome.time[:n]),
            outcome[np.arange(n, n + N_TEST)],
        )
        self.folder = folder
        self.training.tofile(folder / "training.bin")
        self.test.tofile(folder / "test.bin")
        pd.DataFrame({"time": self.y["time"], "event": self.y["event"].astype(int)}).to_csv(
            folder / "outcome.csv", index=False
        )

    def in_python(self, forest: Callable[..., RandomSurvivalForest], n_trees: int) -> tuple[float, float]:
        started = time.perf_counter()
        model = forest(n_trees, min_samples_leaf=LEAF, n_jobs=n_threads(), random_state=0).fit(self.training, self.y)
        return time.perf_counter() - started, concordance(model.predict(self.test), self.test_outcome)

    def in_r(self, setting: str, n_trees: int) -> tuple[float, float]:
        arguments = [self.folder, self.test.shape[1], setting, n_trees, LEAF, n_threads()]
        command = ["Rscript", Path(__file__).with_suffix(".R"), *map(str, arguments)]
        seconds = float(subprocess.run(command, check=True, capture_output=True, text=True).stdout)
        return seconds, concordance(np.fromfile(self.folder / "risk.bin"), self.test_outcome)


def sampled(grow: Callable[[int], tuple[float, float]]) -> tuple[float, int, float]:
    """The seconds for all the trees, and the C-index of as many as were grown."""
    few, (short, _) = n_threads(), grow(n_threads())
    many = 2 * few
    while True:
        long, c_index = grow(many)
        if many == N_TREES or long - short > PEER_SECONDS / 4:
            return long + (long - short) / (many - few) * (N_TREES - many), many, c_index
        many = min(N_TREES, 4 * many)


def main() -> None:
    print(f"{N_TREES:,} trees, leaves of {LEAF}, {n_threads()} threads\n")
    print("| Size | Forest | Time | Ratio | Trees grown | C | Our C with as many |\n|---|---|--:|--:|--:|--:|--:|")
    for n, n_features in ((500, 100), (5000, 1000)):
        with tempfile.TemporaryDirectory() as folder:
            problem, size = Problem(n, n_features, Path(folder)), f"{n:,} × {n_features:,}"
            ours = partial(problem.in_python, RandomSurvivalForest)
            seconds, c_index = np.median([ours(N_TREES) for _ in range(4)][1:], axis=0)
            print(f"| {size} | Prognomap | {seconds:.3g} s | | {N_TREES:,} | {c_index:.3f} | |", flush=True)
            peers = {"scikit-survival": partial(problem.in_python, partial(PeerForest, low_memory=True))}
            for name, grow in (peers | {setting: partial(problem.in_r, setting) for setting in R_SETTINGS}).items():
                theirs, n_grown, c_index = sampled(grow)
                cells = (
                    f"{theirs:,.1f} s | {theirs / seconds:,.0f}× | {n_grown:,} | {c_index:.3f} | {ours(n_grown)[1]:.3f}"
                )
                print(f"| {size} | {name} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
