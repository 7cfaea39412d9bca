import itertools

import numpy as np
import pandas as pd
import pytest

from precompute.ingest.importer import import_folder

PATIENTS = [f"P{number:02d}" for number in range(30)]


def clinical_frame(patients=PATIENTS, **columns):
    numbers = np.arange(len(patients))
    standard = {"patient": patients, "OS_MONTHS": 3.5 + 2 * numbers, "OS_STATUS": (numbers % 3 > 0).astype(int)}
    return pd.DataFrame({name: values for name, values in {**standard, **columns}.items() if values is not None})


def matrix_frame(features, samples=PATIENTS, seed=0):
    values = np.random.default_rng(seed).normal(8, 1, (len(features), len(samples))).round(2)
    return pd.DataFrame(values, index=pd.Index(features, name="gene"), columns=samples).reset_index()


def stored(cohort, name):
    layer = cohort.layer(name)
    return pd.DataFrame(layer.values, index=layer.features["feature"], columns=layer.patients)


@pytest.fixture
def load_only(store, tmp_path):
    """Import a folder of frames (saved as TSV), text or bytes."""
    numbers = itertools.count()

    def load_files(files, **options):
        folder = tmp_path / f"C{next(numbers)}"
        for name, content in files.items():
            content = content.to_csv(sep="\t", index=False) if isinstance(content, pd.DataFrame) else content
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return import_folder(store, folder, **options)

    return load_files


@pytest.fixture
def load(load_only):
    """Adds a clinical table if there is none. A name without a dot gets .tsv."""

    def load_files(files, **options):
        has_clinical = any(name.lower().startswith("clinical") for name in files)
        files = {**({} if has_clinical else {"clinical": clinical_frame()}), **files}
        return load_only(
            {name if "." in name else f"{name}.tsv": content for name, content in files.items()}, **options
        )

    return load_files
