import numpy as np
import pandas as pd

from tests.simulate import PLANTED_SET, hallmarks, survival


def write_subtyped(folder, *, seed=0, n=120, genes=slice(None), platform=False):
    """Three subtypes of falling size, of which the second does badly. Returns each patient's, from 1."""
    random, patients = np.random.default_rng(seed), [f"{folder.name}-{number:03d}" for number in range(n)]
    labels = np.searchsorted([0.45, 0.8], random.permutation(n) / n, side="right")
    values = random.normal(size=(120, n)) + 2 * (np.arange(120)[:, None] // 20 == labels)
    if platform:
        values = values * random.uniform(0.3, 0.6, (120, 1)) + random.normal(size=(120, 1))
    outcome = survival(random, 1.5 * (labels == 1) - 0.3, rounding=1)
    folder.mkdir(parents=True)
    expression = pd.DataFrame(values + 8, sorted(hallmarks()[PLANTED_SET])[:120], patients).iloc[genes]
    expression.round(3).rename_axis("gene").to_csv(folder / "expression.tsv", sep="\t")
    clinical = {"age": random.integers(35, 85, n), "OS": outcome.event.astype(int), "OS.time": outcome.time.astype(int)}
    pd.DataFrame({"patient": patients, **clinical}).to_csv(folder / "clinical.tsv", sep="\t", index=False)
    return labels + 1
