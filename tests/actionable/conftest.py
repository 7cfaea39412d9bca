import pytest

from core.recipes.recipe import Recipe
from precompute.ingest.importer import import_folder
from tests.actionable.files import write_lung


@pytest.fixture(autouse=True)
def without_a_worker(monkeypatch):
    monkeypatch.setattr(Recipe, "get_or_queue", Recipe.get)


@pytest.fixture
def lung(store, tmp_path):
    def imported(name="LUNG", **options):
        return import_folder(store, write_lung(tmp_path / name, **options))

    return imported
