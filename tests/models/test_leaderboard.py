import io
import json
import zipfile

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from lifelines.utils import concordance_index

from app import create_app
from core.atlas.entries import entries
from core.atlas.store import Store
from core.queries.leaderboard import Board
from core.recipes.predictions import choose_splits
from core.recipes.registry import tidy
from precompute.ingest import submissions
from precompute.ingest.importer import import_folder


@pytest.fixture
def download(own_store):
    Board.of(own_store.cohort("HOME"), "expression", None).write_data(data := io.BytesIO())
    with zipfile.ZipFile(data) as files:
        return {
            name[:-4]: pd.read_csv(files.open(name), sep="\t") for name in files.namelist() if name.endswith(".tsv")
        }


@pytest.fixture
def filled(download):
    by_gene = download["expression"].set_index("feature").loc["MKI67"]
    return download["predictions"].assign(risk=lambda rows: rows["patient"].map(by_gene).round(2))


@pytest.fixture
def expected_c(download, filled):
    rows = filled.merge(download["patients"], on="patient").groupby("split")
    return sum(concordance_index(part["days"], -part["risk"], part["event"]) for _, part in rows) / 5


def submit(run, store, path, text):
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return run(store, "leaderboard", "HOME", "--submit", path)


def test_an_entry_is_scored_beside_ours_and_kept(own_store, folders, run, tmp_path, filled, expected_c):
    run(own_store, "precompute", "--stages", "models")
    board = submit(run, own_store, tmp_path / "One gene v1.2.csv", filled.to_csv(index=False)).table
    ours = run(own_store, "results", "HOME", "models").table.set_index(["features", "method"])["c_index"]
    scores = board.set_index(["name", "method"])["c_index"]
    assert scores["One gene v1.2", "submitted"] == pytest.approx(expected_c)
    assert scores["expression", "forest"] == ours["expression", "forest"]
    assert board.set_index("method").loc["submitted", "gain"] == pytest.approx(
        expected_c - ours["clinical", "lasso_cox"]
    )

    import_folder(own_store, folders / "HOME", replace=True)
    tidy(own_store)
    pd.testing.assert_frame_equal(run(own_store, "leaderboard", "HOME").table, board)
    assert "One gene" not in run(own_store, "leaderboard", "HOME", "--layer", "mutations").out
    choose_splits(own_store.cohort("HOME"), 10)
    assert "Not scored" in run(own_store, "leaderboard", "HOME").out


def test_files_as_they_are_saved_give_the_same_score(own_store, run, tmp_path, filled, expected_c):
    filled.to_excel(workbook := io.BytesIO(), index=False)
    shuffled = filled.sample(frac=1, random_state=0)[["risk", "patient", "split"]]
    forms = {
        "european.csv": filled.to_csv(sep=";", decimal=",", index=False, lineterminator="\r\n"),
        "titled.txt": (
            "My model\n\n" + filled.rename(columns=str.upper).to_csv(sep="\t", index=False) + "\t\t\n"
        ).encode("utf-16"),
        "pandas.csv": shuffled.assign(patient=shuffled["patient"].str.lower(), split=shuffled["split"] * 1.0).to_csv(),
        "book.xlsx": workbook.getvalue(),
    }
    for name, text in forms.items():
        board = submit(run, own_store, tmp_path / name, text).table
    assert board["c_index"].tolist() == pytest.approx([expected_c] * len(forms))


def test_a_faulty_submission_is_refused_and_not_kept(own_store, run, tmp_path, filled, monkeypatch):
    def first(column, value):
        return filled.assign(**{column: [value, *filled[column][1:]]})

    faults = {
        "partial: it lacks 48 of 240 predictions": filled[filled["split"] < 4],
        "line 2, column “risk”: an empty cell": first("risk", None),
        "“__import__('os')” is not a number": first("risk", "__import__('os')"),
        "“inf” is not a number": first("risk", "inf"),
        "“0.5” is not the number of a split": first("split", 0.5),
        "“P1” is not a patient of HOME": first("patient", "P1"),
        "is not a test patient of that split": first("split", 1),
        "has a split outside 0 to 4": filled.assign(split=filled["split"] + 1),
        "is in that split twice": pd.concat([filled, filled[:1]]),
        "exactly one column called “risk”": filled.rename(columns={"risk": "survival"}),
        "has a header but no rows": filled[:0],
    }
    for words, table in faults.items():
        printed = submit(run, own_store, tmp_path / "entry.csv", table.to_csv(index=False))
        assert printed.failed
        assert words in printed.err
    monkeypatch.setattr(submissions, "MAX_ROWS", 100)
    assert "over the limit" in submit(run, own_store, tmp_path / "entry.csv", filled.to_csv(index=False)).err
    assert entries(own_store.cohort("HOME")) == []


def test_format_1_opens_and_a_newer_one_is_refused(own_store, run, filled, expected_c):
    def write(version):
        about = {"format": version, "name": "Old", "endpoint": "OS", "layer": "expression", "submitted": "2027-01-04"}
        table = pa.table(filled.to_dict("list"), metadata={"prognomap": json.dumps(about)})
        pq.write_table(table, own_store.home / "cohorts" / "home" / f"entry-{version:016x}.parquet")
        return run(own_store, "leaderboard", "HOME")

    assert write(1).table["c_index"].tolist() == pytest.approx([expected_c])
    assert "from a newer Prognomap" in write(2).err


def test_only_the_owner_downloads_enters_or_starts_work(own_store):
    private, public = (create_app(Store(own_store.home, public)).server.test_client() for public in (False, True))
    with private.get("/leaderboard.zip?cohort=HOME") as response:
        assert response.data.startswith(b"PK")
    assert public.get("/leaderboard.zip?cohort=HOME").status_code == 403
    for action in ("enter", "withdraw", "start_recipes", "cancel_recipes"):
        assert "problem" in private.post(f"/actions/{action}", headers={"X-Prognomap": "1"}).json
        assert private.post(f"/actions/{action}").status_code == 403
        assert public.post(f"/actions/{action}", headers={"X-Prognomap": "1"}).status_code == 403


@pytest.mark.parametrize("text", ["-999,-9999.0,1.5", "-999;-9999,0;1,5"])
def test_a_risk_of_minus_999_is_a_number(tmp_path, text):
    mark = ";" if ";" in text else ","
    rows = [["split", "patient", "risk"], *(["0", f"P{n}", risk] for n, risk in enumerate(text.split(mark)))]
    (path := tmp_path / "ranks.csv").write_text("\n".join(map(mark.join, rows)))
    assert submissions.read_submission(path)["risk"].tolist() == [-999, -9999, 1.5]
