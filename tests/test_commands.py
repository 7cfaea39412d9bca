import multiprocessing
import socket
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from lifelines import CoxPHFitter

import cli
import prognomap
from core.atlas.genes import HGNC_FILE, gene_table
from core.atlas.store import Store
from precompute.ingest.importer import import_folder, starter_folders
from tests.serving.visiting import ROOT
from tests.simulate import PLANTED_SET, hallmarks

GENE_COLUMNS = "cohort layer feature endpoint contrast adjusted_for n events hr ci_low ci_high z p q note"
SET_COLUMNS = "set genes endpoint n events hr ci_low ci_high p q prognostic note"


def starts_with(table, columns):
    return " ".join(table.columns).startswith(columns)


def test_import_list_and_remove(store, lab_folder, tmp_path, run):
    imported = run(store, "import", tmp_path / "absent", lab_folder)
    assert imported.failed
    assert imported.out == ""
    assert f"no file or folder called {tmp_path / 'absent'}" in imported.err
    assert "180 tumours and 15 normals; unit log2 (recognised)" in imported.err
    assert "dropped from clinical.tsv, columns that are not known at time zero: 1 (vital_status)" in imported.err
    listed = run(store, "cohorts").table
    assert list(listed) == ["cohort", "title", "patients", "endpoint", "events", "layers"]
    assert listed.loc[0, ["cohort", "patients", "layers"]].tolist() == ["LAB", 180, "expression,mutations"]
    assert not run(store, "remove", "lab").failed
    assert run(store, "cohorts").table.empty


def test_ctrl_c_has_its_own_exit_code(monkeypatch):
    def interrupt(**options):
        raise KeyboardInterrupt

    monkeypatch.setattr(Store, "default", interrupt)
    assert CliRunner().invoke(cli.serving.root, ["cohorts"]).exit_code == 130


def test_every_starter_folder_imports(store, run):
    assert not run(store, "import", *starter_folders()).failed
    listed = run(store, "cohorts").table.set_index("cohort")
    assert len(listed) == 10
    assert listed.loc["LUAD", ["patients", "events", "layers"]].tolist() == [519, 183, "mutations"]
    notes = run(store, "gene", "EGFR").table.set_index(["cohort", "layer"])["note"]
    assert notes["LUAD", "mutations"] == "not assayed"
    assert run(store, "gene", "TP53", "--cohort", "BRCA").table["note"][0] == "not measured"


def test_gene_agrees_with_lifelines_from_the_raw_files(lab_store, lab_folder, run):
    clinical = pd.read_csv(lab_folder / "clinical.tsv", sep="\t", index_col=0)
    values = (
        pd.read_csv(lab_folder / "expression.tsv", sep="\t", index_col=0)
        .loc["MKI67", clinical.index + "-01A"]
        .to_numpy()
    )
    frame = pd.get_dummies(clinical[["PFI", "PFI.time", "age", "stage"]], drop_first=True).assign(
        x=values / values.std(ddof=1)
    )
    theirs = CoxPHFitter().fit(frame, "PFI.time", "PFI", fit_options={"precision": 1e-12, "r_precision": 1e-15})
    table = run(lab_store, "gene", "mki67", "--cohort", "lab", "--endpoint", "pfi", "--adjust", "Stage, age").table
    assert starts_with(table, GENE_COLUMNS)
    assert table.loc[0, ["endpoint", "contrast", "adjusted_for"]].tolist() == ["PFI", "per SD", "age,stage"]
    assert table["hr"][0] == pytest.approx(theirs.hazard_ratios_["x"], rel=1e-5)
    scan = run(lab_store, "scan", "LAB", "--endpoint", "PFI", "--adjust", "age,stage").table.set_index("feature")
    assert scan.loc["MKI67", ["hr", "p", "q"]].tolist() == table.loc[0, ["hr", "p", "q"]].tolist()


@pytest.mark.parametrize("options", [(), ("--adjust", "age"), ("--endpoint", "DFI")])
def test_a_gene_that_is_never_mutated_counts_the_sequenced_patients(lab_store, run, options):
    row = run(lab_store, "gene", "MAGEA4", "--cohort", "LAB", *options).table.set_index("layer").loc["mutations"]
    outcome = lab_store.cohort("LAB").patients(row["endpoint"], "mutations").outcome
    assert row[["n", "events", "mutated"]].tolist() == [len(outcome), outcome.n_events, 0]


def test_what_cannot_be_estimated_is_empty_with_a_note(lab_store, run):
    scan = run(lab_store, "scan", "LAB", "--layer", "mutations").table.set_index("feature")
    assert scan.loc["TP53", "n"] == 160
    assert scan.loc["TP53", "hr"] > 1
    assert scan.loc["BRAF", "note"] == "too few patients in a group (2)"
    assert scan.loc["KRAS", ["hr", "ci_low", "ci_high", "p", "q"]].isna().tolist() == [True, True, False, False, False]
    assert run(lab_store, "gene", "MAGEA4", "--cohort", "LAB").table["note"].tolist() == [
        "not expressed",
        "no patient has a mutation",
    ]
    assert set(run(lab_store, "scan", "PANEL", "--endpoint", "DFI").table["note"]) == {
        "too few events (6)",
        "not expressed",
    }


@pytest.fixture
def gmt(tmp_path):
    sets = {"planted": hallmarks()[PLANTED_SET], "=tiny": ["TP53", "NOSUCH1", "NOSUCH2"], "aliased": ["her2"]}
    sets["core"] = sets["planted"][:15]
    (path := tmp_path / "mine.gmt").write_text(
        "".join(f"{name}\tNA\t" + "\t".join(genes) + "\t\r\n\r\n" for name, genes in sets.items())
    )
    return path


@pytest.mark.parametrize("method", ["mps", "cges", "signature"])
def test_sets_from_a_file_and_from_a_collection_agree(lab_store, run, gmt, method):
    mine = run(lab_store, "sets", "LAB", "--method", method, "--sets", gmt).table.set_index("set", drop=False)
    assert starts_with(mine, SET_COLUMNS)
    assert mine.loc["core" if method == "cges" else "planted", "prognostic"]  # CGES overfits 200 genes too easily
    assert mine.loc["planted", "ci_low"] > 1
    assert mine.loc["'=tiny", ["note", "prognostic"]].tolist() == ["too few measured genes (1)", False]
    shipped = run(lab_store, "sets", "LAB", "--method", method, "--sets", "h").table.set_index("set")
    assert shipped.loc[PLANTED_SET, ["hr", "p"]].tolist() == pytest.approx(
        mine.loc["planted", ["hr", "p"]].tolist(), rel=1e-9
    )
    scores = run(lab_store, "sets", "LAB", "--method", method, "--sets", gmt, "--scores").table.set_index("set")
    assert scores.shape == (4, 180)
    assert scores.notna().all(axis=1).tolist()[:2] == [True, False]


@pytest.mark.parametrize("method", ["mps", "cges", "signature"])
def test_a_file_whose_sets_are_all_too_small(lab_store, run, tmp_path, method):
    (path := tmp_path / "small.gmt").write_text("none\tNA\tNOSUCH1\tNOSUCH2\n")
    table = run(lab_store, "sets", "LAB", "--method", method, "--sets", path).table
    assert table["note"].tolist() == ["too few measured genes (0)"]
    assert run(lab_store, "sets", "LAB", "--method", method, "--sets", path, "--scores").table.iloc[0, 1:].isna().all()


def test_a_one_gene_signature_is_that_gene(lab_store, run, gmt):
    signature = (
        run(lab_store, "sets", "PANEL", "--method", "signature", "--sets", gmt).table.set_index("set").loc["aliased"]
    )
    assert signature["hr"] == pytest.approx(run(lab_store, "gene", "ERBB2", "--cohort", "PANEL").table["hr"][0])


def test_precompute_then_results(lab_store, run):
    assert "not computed yet" in run(lab_store, "results", "THIRD", "models").err
    first = run(lab_store, "precompute", "THIRD", "--splits", "5")
    assert "Skipped: MPS does not work on a small panel" in first.err
    assert "Done: 0 computed" in run(lab_store, "precompute", "THIRD").err
    listed = set((n_rows := run(lab_store, "results", "THIRD").table.set_index("table")["rows"]).index)
    assert {"genes", "genes_adjusted", "cges", "models", "model_splits", "predictions", "actionable"} <= listed
    assert not {"mps", "pcm", "stage_modules"} & listed
    models = run(lab_store, "results", "THIRD", "models").table
    assert starts_with(models, "features method splits c_index") and len(models) == n_rows["models"]
    assert (
        models["features"].tolist()
        == [
            "clinical",
            "expression",
            "clinical+expression",
            "mutations",
            "clinical+mutations",
        ]
        * 2
    )
    assert models["method"].tolist() == ["lasso_cox"] * 5 + ["forest"] * 5
    assert set(models["splits"]) == {5}
    assert models["c_index"][1] > 0.65
    risks = run(lab_store, "results", "THIRD", "predictions").table
    assert np.array_equal(risks[["clinical", "mutations"]].count(), [180, 160])


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("gene MKI76", "Did you mean MKI67"),
        ("gene MLL2", "more than one gene. Did you mean KMT2B, KMT2D?"),
        ("gene TP53 --cohort NOPE", "The cohorts are LAB, PANEL, THIRD."),
        ("gene TP53 --endpoint DSS", "does not record disease-specific survival"),
        ("gene TP53 --adjust vital_status", "Only facts known at time zero"),
        ("scan LAB --layer protein", "Protein: not measured in LAB"),
        ("scan LAB --layer nonsense", "There is no layer"),
        ("sets PANEL --method mps", "small panel"),
        ("sets LAB --method cges --sets H --endpoint DFI", "Too few events (6)"),
        ("sets LAB --method mps --sets nowhere.gmt", "neither a GMT file nor a collection"),
        ("precompute --stages genes,nope", "There is no stage called “nope”"),
        ("results LAB nope", "There is no table"),
        ("remove NOPE", "There is no cohort"),
    ],
)
def test_refusals(lab_store, run, arguments, words):
    refused = run(lab_store, *arguments.split())
    assert (refused.failed, refused.out) == (True, "")
    assert words in refused.err


def test_a_port_in_use(store, run):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        refused = run(store, "serve", "--port", taken.getsockname()[1], "--no-browser")
    assert refused.failed
    assert "is already in use" in refused.err


def test_an_adjustment_that_a_cohort_lacks_is_pointed_out(lab_store, run):
    assert "LAB is not adjusted for grade" in run(lab_store, "scan", "LAB", "--adjust", "age,grade").err


def test_a_gmt_without_descriptions_keeps_its_first_genes(lab_store, run, tmp_path):
    (path := tmp_path / "bare.gmt").write_text("one\tTP53\tKRAS\tESR1\ntwo\tMKI67\tERBB2\n")
    assert run(lab_store, "sets", "LAB", "--method", "signature", "--sets", path).table["genes"].tolist() == [3, 2]


def test_the_commands_load_no_large_library_before_they_run():
    script = "import sys, cli; print(*{'numpy', 'pandas', 'dash'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], cwd=ROOT).split() == []


def test_python_takes_gene_names_from_the_store_that_it_opened(store, lab_folder, tmp_path, monkeypatch):
    import_folder(store, lab_folder)
    for home, name in ((store.home, "OWNNAME1"), (tmp_path / "default", "OTHERNAME1")):
        (home / HGNC_FILE).parent.mkdir(parents=True)
        (home / HGNC_FILE).write_text("\t".join("abcdefgh") + f"\n{name}\t\t4288\t\t\t\t\tMKI67\n")
    monkeypatch.setenv("PROGNOMAP_HOME", str(tmp_path / "default"))
    atlas = prognomap.open_atlas(store.home)
    assert set(atlas.gene("OWNNAME1")["feature"]) == {"MKI67"}
    assert atlas.scores(["OWNNAME1", "ESR1"], "LAB").equals(atlas.scores(["MKI67", "ESR1"], "LAB"))
    with pytest.raises(prognomap.AnalysisError, match="OTHERNAME1"):
        atlas.gene("OTHERNAME1")
    assert gene_table().approved("OTHERNAME1") == "MKI67"


def test_an_atlas_goes_to_a_spawned_process_and_gives_the_same_numbers(lab_store):
    atlas = prognomap.open_atlas(lab_store.home)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        there = pool.apply(atlas.gene_set, [["MKI67", "ESR1", "KRAS"]])
    assert there["p"].notna().any()
    pd.testing.assert_frame_equal(there, atlas.gene_set(["MKI67", "ESR1", "KRAS"]))
