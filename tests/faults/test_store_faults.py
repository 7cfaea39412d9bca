"""Kills, damaged files, data that changes under a computation, and stores of a newer release."""

import errno
import json
import os
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cli
from core.atlas import files
from core.atlas.gene_sets import gene_sets
from core.atlas.jobs import Job, JobQueue, job_queue
from core.atlas.manifest import FORMAT_VERSION
from core.atlas.own_sets import add_collection, remove_collection
from core.atlas.results import all_results
from core.errors import AnalysisError, ChangedError, PendingError
from core.recipes.composites import Signatures
from core.recipes.modules import GeneBins
from core.recipes.registry import tidy
from core.recipes.scan import Scan
from pages.frame.panel import Body, Panel
from pages.frame.settling import body_within
from pages.frame.view import View
from precompute.ingest.importer import import_folder
from precompute.worker import run_job
from tests.faults.killing import kill_at_random
from tests.faults.stores import cohort_files, leftovers, result_files, whole_tree
from tests.faults.warm import warm_process
from tests.simulate import write_cohort

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


@on_linux
def test_killed_commands_lose_nothing_and_the_next_run_finishes(kept_store, other_folder, tmp_path):
    with warm_process() as run:
        for arguments in (
            ["import", other_folder, "--replace"],
            ["precompute", "--stages", "genes", "--endpoint", "PFI"],
        ):
            assert len(kill_at_random(run, kept_store, tmp_path, arguments, 3)) == 3


def test_an_array_is_written_as_numpy_would(tmp_path):
    arrays = [
        np.empty((0, 3)),
        np.arange(12, dtype=np.int8).reshape(3, 4).T,
        np.array([True]),
        np.ones((2, 1, 2), "f4"),
    ]
    for array in arrays:
        files.write_contents(tmp_path, {"ours": array})
        np.save(tmp_path / "theirs.npy", np.ascontiguousarray(array))
        assert (tmp_path / "ours.npy").read_bytes() == (tmp_path / "theirs.npy").read_bytes()


@on_linux
@pytest.mark.parametrize(("name", "content"), [("x.npy", np.ones(3)), ("x.parquet", pd.DataFrame({"a": [1]}))])
def test_a_write_to_a_full_device_is_refused_in_words(store, name, content):
    with pytest.raises(OSError, match="nothing stored was lost") as failure, files.draft_folder(store.scratch) as draft:
        (draft / name).symlink_to("/dev/full")
        files.write_contents(draft, {"x": content})
    assert failure.value.errno == errno.ENOSPC and not leftovers(store)


def test_only_abandoned_drafts_are_cleared(kept):
    for name in ("killed", "old", "of_an_earlier_release"):
        (kept.scratch / name).mkdir()
    (kept.scratch / "killed.lock").touch()
    (kept.cohort("KEPT").folder.parent / ("0" * 20)).mkdir()
    with files.draft_folder(kept.scratch) as in_use:
        for path in (in_use, kept.scratch / "old"):
            os.utime(path, (0, time.time() - 2 * files.ABANDONED_AFTER_SECONDS))
        tidy(kept)
        assert {path.stem for path in leftovers(kept)} == {in_use.name, "of_an_earlier_release"}


def test_parsed_sets_go_with_their_collection_and_damaged_results_with_their_cohort(kept):
    gene_sets(kept, str(kept.home / "gene_sets" / "MINE.gmt"))
    tidy(kept)
    assert len(all_results(kept, "gene_sets")) == 1
    Scan(kept.cohort("KEPT"), "expression", "OS").result.path().write_bytes(b"PAR1")
    remove_collection(kept, "MINE")
    for name in ("KEPT", "SECOND"):
        kept.remove(name)
    tidy(kept)
    assert [*kept.home.glob("results/*"), *kept.home.glob("cohorts/*")] == []


@pytest.mark.parametrize("share", [0, 0.5])
def test_every_truncated_cache_gives_the_same_answers(kept, run, share):
    commands = [["gene", "TP53"], ["sets", "KEPT", "--method", "signature", "--sets", "MINE"], ["scan", "SECOND"]]
    answers = [run(kept, *arguments).out for arguments in commands]
    kept = type(kept)(kept.home.rename(kept.home.with_name("moved")))  # nothing of it is in this process's memory
    for path in kept.home.glob("results/**/*.*"):
        if not (share and path.suffix == ".json"):
            os.truncate(path, int(share * path.stat().st_size))
    assert [run(kept, *arguments).out for arguments in commands] == answers and all(answers)


def test_a_truncated_array_is_not_read_through_an_old_mapping(store, tmp_path):
    cohort = import_folder(store, write_cohort(tmp_path / "WIDE", n_patients=40))
    whole = np.array(GeneBins(cohort).whole().bins)
    path = GeneBins(cohort).result.folder / "bins.npy"
    with path.open("r+b") as file:  # zeros first: reading past the cut would end the process, not fail the test
        file.write(bytes(path.stat().st_size))
    os.truncate(path, path.stat().st_size - 1)
    assert np.array_equal(GeneBins(cohort).whole().bins, whole)


@pytest.mark.parametrize("size", [0, 100, 5000])
def test_a_truncated_queue_starts_afresh_for_everyone(store, size):
    ours, theirs = JobQueue(store.home / "queue"), JobQueue(store.home / "queue")
    for number in range(400):  # enough for SQLite to move them from its log into the file
        ours.put(Job(f"job {number}", "", "slow", {}))
    assert theirs.claim("slow")
    os.truncate(store.home / "queue" / "cache.db", size)
    restarted = JobQueue(store.home / "queue")
    restarted.cancel(lambda job: True)
    ours.submit(Job("new", "", "slow", {}))
    assert theirs.claim("slow").key == "new"


def test_a_queue_that_is_damaged_while_in_use_asks_the_page_to_wait(store):
    queue = JobQueue(store.home / "queue")
    queue.put(Job("old", "", "slow", {}))
    queue._jobs._current().close()  # SQLite forgets the pages that it had read
    os.truncate(store.home / "queue" / "cache.db", 5000)
    with pytest.raises(PendingError):
        queue.submit(Job("new", "", "slow", {}))
    assert queue.submit(Job("new", "", "slow", {})) and queue.claim("slow").key == "new"


def test_a_replaced_cohort_does_not_seem_to_lack_its_fusions(kept, other_folder):
    old = kept.cohort("KEPT")
    import_folder(kept, other_folder, replace=True)
    with pytest.raises(ChangedError):
        _ = old.fusions
    assert kept.cohort("KEPT").fusions is None


def test_a_result_is_not_stored_under_the_name_of_sets_that_were_replaced(kept, tmp_path):
    recipe = Signatures(kept.cohort("KEPT"), "OS", sets=str(kept.home / "gene_sets" / "MINE.gmt"))
    assert not recipe.result.stored
    (tmp_path / "mine.gmt").write_text("MY_SIGNED\t\tMKI67,-1\tESR1\tTP53\n")
    add_collection(kept, tmp_path / "mine.gmt", replace=True)
    with pytest.raises(ChangedError):
        recipe.get()
    assert not recipe.result.stored


def test_a_job_whose_cohort_is_imported_again_is_run_again(kept, other_folder, monkeypatch):
    recipe = Scan(import_folder(kept, other_folder, replace=True), "expression", "OS")
    queue, compute = job_queue(kept.home), Scan.compute
    recipe.submit(awaited=True)
    with monkeypatch.context() as patch:
        patch.setattr(
            Scan, "compute", lambda *given: import_folder(kept, other_folder, replace=True) and compute(*given)
        )
        run_job(kept, queue, queue.claim("quick"))
    run_job(kept, queue, queue.claim("quick"))
    assert recipe.result.stored and queue.all() == []


def test_a_panel_whose_cohort_is_replaced_shows_the_new_one(kept, other_folder):
    view = View(kept, "", {})
    assert view.cohorts[0].manifest.patients == 60
    import_folder(kept, other_folder, replace=True)
    panel = Panel("test", "", [], lambda view: Body(lead=len(view.cohorts[0].layer("expression").values.T)))
    assert body_within(0, panel, view).lead == 70


def test_a_result_that_cannot_be_computed_stops_no_other(kept, run, monkeypatch):
    compute = Scan.compute

    def fail_in_one(recipe, progress):
        if recipe.cohort.name == "KEPT":
            raise AnalysisError("Too few genes.")
        return compute(recipe, progress)

    monkeypatch.setattr(Scan, "compute", fail_in_one)
    done = run(kept, "precompute", "--stages", "genes", "--endpoint", "PFI")
    assert done.failed and "4 of 8 results could not be computed" in done.err
    assert len(result_files(kept)) == 8 + 4


def test_a_newer_store_is_refused_untouched_by_every_command(kept, other_folder, mirror, run, tmp_path):
    (kept.scratch / "draft.lock").touch()
    path = kept.home / "cohorts" / "second" / "manifest.json"
    path.write_text(json.dumps({"format": FORMAT_VERSION + 1, "all else": "is new"}))
    before, gmt = whole_tree(kept.home), kept.home / "gene_sets" / "MINE.gmt"
    given = {
        "import": [other_folder, "--name", "NEW"],
        "download": ["LUAD", "--evidence"],
        "add": ["gene-sets", gmt, "--name", "MORE"],
        "remove": ["MINE", "--gene-sets"],
        "precompute": ["--splits", 7],
        "serve": ["--no-browser"],
        "cohorts": [],
        "sets": ["KEPT", "--method", "mps"],
        "predict": ["--train", "KEPT", "--test", "KEPT"],
        "report": ["TP53", "-o", tmp_path / "report.html"],
    }
    for command in cli.COMMANDS:
        done = run(kept, command.name, *given.get(command.name, ["KEPT"]))
        assert done.failed and "newer Prognomap" in done.err, command.name
    with pytest.raises(AnalysisError, match="newer Prognomap"):
        tidy(kept)
    assert whole_tree(kept.home) == before and not mirror.requests


def test_a_damaged_manifest_is_named_and_nothing_is_deleted(kept, run):
    before, path = (cohort_files(kept), result_files(kept)), Path(kept.home, "cohorts", "kept", "manifest.json")
    whole = path.read_bytes()
    path.write_bytes(whole[:100])
    assert f"{path} is damaged" in run(kept, "precompute").err
    path.write_bytes(whole)
    assert (cohort_files(kept), result_files(kept)) == before
