import pytest

from core.atlas.store import Store
from precompute.ingest.importer import import_folder
from tests.subtypes.cohorts import write_subtyped


@pytest.fixture(scope="package")
def subtyped(tmp_path_factory):
    """A store, and the true subtypes of each of its cohorts."""
    store, files, truth = Store(tmp_path_factory.mktemp("subtyped")), tmp_path_factory.mktemp("files"), {}
    shapes = {
        "HOME": {},
        "ARRAY": {"seed": 1, "genes": slice(None, None, 2), "platform": True},
        "NARROW": {"seed": 2, "genes": slice(100, None)},
        "TINY": {"seed": 3, "n": 15},
    }
    for name, shape in shapes.items():
        truth[name] = write_subtyped(files / name, **shape)
        import_folder(store, files / name)
    return store, truth
