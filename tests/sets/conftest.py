import shutil

import pandas as pd
import pytest

from core.atlas.store import Store
from core.recipes.recipe import Recipe
from precompute.ingest.importer import import_folder
from tests.simulate import write_cohort


@pytest.fixture
def without_a_worker(monkeypatch):
    monkeypatch.setattr(Recipe, "get_or_queue", Recipe.get)


@pytest.fixture(scope="session")
def sisters(tmp_path_factory, lab_folder):
    """Cohorts of one cancer: FIRST, other patients in SECOND, and FIRST's patients under new ids in AGAIN."""
    store, files = Store(tmp_path_factory.mktemp("sisters")), tmp_path_factory.mktemp("sister_files")
    shutil.copytree(lab_folder, files / "FIRST")
    write_cohort(files / "SECOND", seed=3, site="DD")
    (files / "AGAIN").mkdir()
    for name in ("clinical.tsv", "expression.tsv"):
        table = pd.read_csv(lab_folder / name, sep="\t")
        table = table.iloc[:120] if name == "clinical.tsv" else table.iloc[:, :121]
        text = table.to_csv(sep="\t", index=False).replace("TCGA-AA-", "P").replace("-01A", "")
        (files / "AGAIN" / name).write_text(text)
    for folder in sorted(files.iterdir()):
        (folder / "cohort.toml").write_text(
            f'cancer = "{"LUAD" if folder.name == "FIRST" else "lung adenocarcinoma"}"\n'
        )
        import_folder(store, folder)
    return store
