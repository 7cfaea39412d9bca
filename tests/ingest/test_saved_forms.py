"""A file as people really save it gives the same cohort as a clean one, or a message that names the cause."""

import bz2
import gzip
import io
import lzma
import zipfile

import numpy as np
import pytest

from core.atlas import text_files
from core.errors import InputError
from tests.ingest.conftest import PATIENTS, clinical_frame, matrix_frame

CLINICAL = clinical_frame(
    age=40.5 + np.arange(30) * 7 % 40, site=["Zürich", "Besançon, Doubs", "NA", "Zürich", "Zürich"] * 6
)
EXPRESSION = matrix_frame(["TP53", "KRAS", "MKI67"])
MUTATIONS = clinical_frame(OS_MONTHS=None, OS_STATUS=None, gene=["TP53", "KRAS", "TTN"] * 10)


def tsv(frame, **options):
    return frame.to_csv(**{"sep": "\t", "index": False, "lineterminator": "\n", **options})


def spreadsheet(frame, **options):
    frame.to_excel(buffer := io.BytesIO(), index=False, **options)
    return buffer.getvalue()


def zipped(frame):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("table.tsv", tsv(frame))
    return buffer.getvalue()


FORMS = {
    "commas": ("csv", lambda frame: tsv(frame, sep=",")),
    "semicolons and decimal commas": ("csv", lambda frame: tsv(frame, sep=";", decimal=",")),
    "tabs and decimal commas": ("txt", lambda frame: tsv(frame, decimal=",")),
    "everything quoted": ("csv", lambda frame: tsv(frame, sep=",", quoting=1)),
    "byte-order mark and CRLF": ("csv", lambda frame: tsv(frame, sep=",", lineterminator="\r\n").encode("utf-8-sig")),
    "bare CR": ("tsv", lambda frame: tsv(frame, lineterminator="\r")),
    "UTF-16": ("txt", lambda frame: tsv(frame).encode("utf-16")),
    "Windows-1252": ("tsv", lambda frame: tsv(frame).encode("cp1252")),
    "title": ("csv", lambda frame: "Exported from the registry\n\n" + tsv(frame, sep=",")),
    "comments": ("tsv", lambda frame: "#version 2.4\n" + tsv(frame)),
    "empty rows": ("tsv", lambda frame: "\n" + tsv(frame).replace("\n", "\n\t\t\n\n")),
    "stray spaces": ("tsv", lambda frame: tsv(frame).replace("\t", " \t ")),
    "trailing separators": ("tsv", lambda frame: tsv(frame).replace("\n", "\t\t\n")),
    "lower case": ("tsv", lambda frame: tsv(frame).replace("OS_", "os ").replace("TP53", "tp53").replace("age", "AGE")),
    "other order": ("tsv", lambda frame: tsv(frame.iloc[::-1, [0, *range(frame.shape[1] - 1, 0, -1)]])),
    "names last": ("tsv", lambda frame: tsv(frame.iloc[:, ::-1])),
    "full-width digits": ("tsv", lambda frame: tsv(frame).replace("5", "５")),
    "no-break spaces": ("tsv", lambda frame: tsv(frame).replace(" ", "\u00a0")),
    "a footnote": ("tsv", lambda frame: tsv(frame) + "\nExported on Monday\n"),
    "a total": ("tsv", lambda frame: tsv(frame) + "Total" + "\t99" * (frame.shape[1] - 1) + "\n"),
    "R row numbers": ("tsv", lambda frame: tsv(frame, index=True)),
    "spreadsheet": ("xlsx", lambda frame: spreadsheet(frame, startrow=2, startcol=1)),
    "gzip": ("tsv.gz", lambda frame: gzip.compress(tsv(frame).encode())),
    "xz": ("TSV.XZ", lambda frame: lzma.compress(tsv(frame).encode())),
    "bzip2": ("tsv.bz2", lambda frame: bz2.compress(tsv(frame).encode())),
    "zip": ("tsv.zip", zipped),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_stored_data_are_identical(load, form):
    frames, (suffix, save) = {"clinical": CLINICAL, "expression": EXPRESSION, "mutations": MUTATIONS}, FORMS[form]
    clean, saved = load(frames), load({f"{name.title()}.{suffix}": save(frame) for name, frame in frames.items()})
    assert set(clean.covariates["site"].dropna()) == {"Zürich", "Besançon, Doubs"}
    assert saved.follow_up.equals(clean.follow_up)
    assert saved.covariates.equals(clean.covariates[saved.covariates.columns])
    assert set(saved.covariates) == set(clean.covariates)
    assert [saved.digests[part] for part in ("expression", "mutations")] == [
        clean.digests[part] for part in ("expression", "mutations")
    ]


def test_either_orientation_and_r_row_names(load):
    by_gene = EXPRESSION.set_index("gene")
    forms = (EXPRESSION, by_gene.T.reset_index(), by_gene.to_csv(sep="\t", index_label=False))
    assert len({load({"expression": form}).digests["expression"] for form in forms}) == 1


@pytest.mark.parametrize("written", [["1,204.5", "987"], ["1.204,5", "987"], ["1 204,5", "987"]])
def test_thousands_separators(load, written):
    cohort = load({"clinical": clinical_frame(OS_MONTHS=None, OS_DAYS=written * 15)})
    assert cohort.follow_up["OS.days"].tolist()[:2] == [1204.5, 987]


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"clinical": ""}, "clinical.tsv is empty"),
        ({"clinical": "patient\tOS_MONTHS\tOS_STATUS\n"}, "a header but no rows"),
        (
            {"clinical": clinical_frame(OS_MONTHS=None, OS_DAYS=["1,204", "987"] * 15)},
            "“1,204” separates decimals or thousands",
        ),
        ({"clinical": tsv(CLINICAL), "clinical.csv": "x"}, "Keep one"),
        ({"expression": bytes(range(256)) * 9}, "not a text file"),
        ({"expression.tsv.gz": gzip.compress(tsv(EXPRESSION).encode())[:-30]}, "damaged or cut off"),
        ({"expression.xlsx": b"PK nothing"}, "cannot be read as a spreadsheet"),
        ({"expression": tsv(EXPRESSION)[:-40]}, "cut off"),
        ({"expression": tsv(EXPRESSION).replace("KRAS\t", "KRAS\t1\t")}, "has 32 cells, but the header has 31"),
        (
            {"expression": EXPRESSION.astype({"P03": object}).assign(P03=[1, "low", 3])},
            r"expression.tsv, line 3, column “P03”: “low” is not a number \(row KRAS\). Write a number",
        ),
        ({"expression": matrix_frame(["TP53"], [f"X{name}Y" for name in PATIENTS])}, "Use the same ids"),
        ({"mutations": "chromosome\tsample\n1\tP01\n"}, "no gene column"),
        ({"cohort.toml": "titel = 'x'"}, "“titel”: no such setting"),
        ({"cohort.toml": "title = "}, "not valid TOML"),
    ],
)
def test_bad_input_names_its_cause_and_stores_nothing(load, store, files, words):
    with pytest.raises(InputError, match=words):
        load(files)
    assert store.cohorts() == []


def test_a_file_past_the_size_limit_is_refused(load, monkeypatch):
    monkeypatch.setattr(text_files, "MAX_BYTES", 100_000)
    with pytest.raises(InputError, match="over the limit"):
        load({"expression.tsv.gz": gzip.compress(b"0" * 200_000)})


@pytest.mark.parametrize("seed", range(3))
def test_damaged_files_give_a_cohort_or_an_input_error(load, seed):
    random, outcomes = np.random.default_rng(seed), set()
    files = {"clinical": tsv(CLINICAL), "expression": tsv(EXPRESSION), "mutations": tsv(MUTATIONS)}
    for _ in range(40):
        name = random.choice(list(files))
        text = files[name]
        for _ in range(random.integers(1, 4)):
            start = random.integers(len(text) if random.random() < 0.7 else 30)
            text = (
                text[:start]
                + random.choice(["", "\t", "\n", '"', ",", "#", "1e999", "-"])
                + text[start + random.integers(0, 60) :]
            )
        try:
            outcomes.add(bool(load({**files, name: text}).manifest.patients))
        except InputError:
            outcomes.add(False)
    assert outcomes == {True, False}
