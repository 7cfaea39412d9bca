import numpy as np
import pandas as pd
import pytest

from core.atlas.store import Store
from core.queries.fetching import computed
from core.queries.models import cohort_models
from core.recipes.predictions import choose_splits
from precompute.ingest.importer import import_folder
from tests.simulate import write_cohort

N_SPLITS = 15


def rewrite(folder, name, change):
    change(pd.read_csv(folder / name, sep="\t")).to_csv(folder / name, sep="\t", index=False)


@pytest.fixture(scope="package")
def folders(tmp_path_factory):
    """HOME trains. AWAY has other patients; ARRAY is AWAY on another scale, without stage and a third of the genes."""
    root = tmp_path_factory.mktemp("model_files")
    write_cohort(root / "HOME", n_genes=60, n_patients=240)
    for name in ("AWAY", "ARRAY", "TINY"):
        write_cohort(root / name, seed=1, n_genes=8 if name == "TINY" else 60, n_patients=150, site="BB")

    def as_array(table):
        kept = table[(table.index % 3 != 2)].set_index("gene")
        return kept.mul(np.linspace(0.5, 1.2, len(kept)), axis=0).add(1).reset_index()

    rewrite(root / "ARRAY", "expression.tsv", as_array)
    rewrite(root / "ARRAY", "clinical.tsv", lambda table: table.drop(columns=["stage", "PFI", "PFI.time"]))
    return root


@pytest.fixture(scope="package")
def model_store(folders, tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("models"))
    for folder in sorted(folders.iterdir()):
        choose_splits(import_folder(store, folder), N_SPLITS)
    cohort_models(store.cohort("HOME"), None, computed)
    return store


@pytest.fixture
def own_store(store, folders):
    """For tests that change it."""
    choose_splits(import_folder(store, folders / "HOME"), 5)
    return store
