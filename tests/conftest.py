import io
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest

import cli
from core.atlas.collections import CATALOGUE
from core.atlas.gene_sets import sets_digest
from core.atlas.results import Result
from core.atlas.store import Store
from precompute.download import transfer
from precompute.ingest.importer import import_folder
from tests.download.layouts import simulated_folders, write_sources
from tests.download.server import serving_files
from tests.simulate import write_cohort


def in_browser(item):
    return item.path.parent.name == "browser"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """In parallel, a folder's tests share a process and its fixtures. The browser's take longest, and start first."""
    items.sort(key=lambda item: not in_browser(item))
    for item in items:
        alone = item.path.parent.name in ("tests", "validation")
        item.add_marker(pytest.mark.xdist_group(item.path.stem if alone else item.path.parent.name))


def pytest_runtest_setup(item):
    """A served store's worker has the lowest priority, and tests beside it must not starve it."""
    could_starve = not in_browser(item) or item.get_closest_marker("validation")
    if "PYTEST_XDIST_WORKER" in os.environ and could_starve and hasattr(os, "setpriority"):
        os.setpriority(os.PRIO_PROCESS, 0, 19)


@pytest.fixture(scope="session", autouse=True)
def away_from_the_users_store(tmp_path_factory):
    os.environ["PROGNOMAP_HOME"] = str(tmp_path_factory.mktemp("default"))


@pytest.fixture(scope="session", autouse=True)
def catalogue_indexed_once(away_from_the_users_store):
    """Indexing the shipped sets takes seconds, and dozens of tests start with an empty store."""
    key, ensure, contents = f"gene_sets-{sets_digest(Store.default(), CATALOGUE)}", Result.ensure, {}

    def ensure_once(result, compute, about=None):
        def once():
            return contents or contents.update(compute()) or contents

        return ensure(result, once if result.key == key else compute, about)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Result, "ensure", ensure_once)
        yield


@pytest.fixture(scope="session")
def test_data():
    """The folder of real cohorts and reference numbers, which is not part of the project."""
    if not (folder := os.environ.get("PROGNOMAP_TEST_DATA")):
        pytest.skip("PROGNOMAP_TEST_DATA is not set")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def expected(test_data):
    return lambda name: pd.read_csv(test_data / "expected" / f"{name}.tsv", sep="\t")


@pytest.fixture(scope="session")
def real_store(test_data, tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("real"))
    for name in ("PAAD", "LUAD", "BRCA"):
        import_folder(store, test_data / "data" / "tcga" / name)
    return store


@pytest.fixture(scope="session")
def lab_folder(tmp_path_factory):
    return write_cohort(tmp_path_factory.mktemp("files") / "LAB")


@pytest.fixture(scope="session")
def lab_store(tmp_path_factory, lab_folder):
    """Shared by tests that add results but never change its cohorts."""
    store, files = Store(tmp_path_factory.mktemp("lab")), tmp_path_factory.mktemp("more")
    import_folder(store, lab_folder)
    import_folder(store, write_cohort(files / "PANEL", seed=1, n_genes=60, site="BB"))
    import_folder(store, write_cohort(files / "THIRD", seed=2, n_genes=60, site="CC"))
    return store


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "home")


@dataclass
class Run:
    failed: bool
    out: str
    err: str

    @property
    def table(self):
        assert not self.failed, self.err
        return pd.read_csv(io.StringIO(self.out), sep="\t")


@pytest.fixture
def run(monkeypatch, capsys):
    """Run the command in this process. Any exception but its own exit fails the test, as a traceback would."""

    def run_command(store, *arguments):
        monkeypatch.setenv("PROGNOMAP_HOME", str(store.home))
        monkeypatch.setattr(sys, "argv", ["prognomap", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            cli.main()
        out, err = capsys.readouterr()
        code = stopped.value.code
        return Run(bool(code), out, err + (code if isinstance(code, str) else ""))

    return run_command


@pytest.fixture(scope="session")
def source_files(tmp_path_factory):
    """Three simulated cohorts in the public sources' layouts, and the folder that has them as plain files."""
    root = tmp_path_factory.mktemp("sources")
    return write_sources(simulated_folders(root / "folders"), root, {}), root / "plain"


@pytest.fixture
def mirror(source_files, monkeypatch):
    """No download in a test goes anywhere else."""
    with serving_files(source_files[0]) as server:
        monkeypatch.setenv("PROGNOMAP_MIRROR", server.address)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(transfer, "PAUSES", (0, 0))
        yield server
