"""Reports and the Python interface, against the command line's numbers."""

import io
import json
import threading

import pandas as pd
import pytest
from lxml import html

import prognomap
from app import create_app
from components import numbers
from core.atlas.store import Store
from core.queries.fetching import computed, instead_of_queuing
from core.recipes.composites import Signatures
from pages.frame import settling
from pages.frame.panel import Body, Page, Panel
from pages.frame.report import Report
from pages.frame.view import View
from pages.gene import page as gene
from precompute.ingest.importer import import_folder
from tests.serving.marked import lend_catalogue
from tests.serving.visiting import examples
from tests.simulate import PLANTED_SET, write_cohort

MINE = {"MKI67": 1, "CA9": 1, "VEGFA": 2, "SLC2A1": 1, "LDHA": 1, "ESR1": -1}


@pytest.fixture(scope="module")
def atlas(lab_store):
    return prognomap.open_atlas(lab_store.home)


def test_a_report_has_every_panel_and_the_commands_numbers(lab_store, run, tmp_path):
    options = ("--cohort", "panel", "--endpoint", "pfi", "--adjust", "stage,age")
    file = tmp_path / "r.html"
    assert not run(lab_store, "report", "ki-67", "-o", file, *options).failed
    page = html.fromstring(file.read_text(encoding="utf-8"))
    assert {panel.name.partition("-")[2] for panel in gene.PAGE.panels} < set(page.xpath("//section/@id"))
    assert page.xpath("//section[@id='forest']/h3/text()") == ["Expression", "Mutation"]
    row = run(lab_store, "gene", "MKI67", *options).table.iloc[0]
    assert numbers.ratio(row.hr, row.ci_low, row.ci_high) in page.get_element_by_id("forest").text_content()
    curves = json.loads(page.xpath("//section[@id='curves']//@data-figure")[0])
    assert "MKI67 expression in PANEL" in curves["layout"]["annotations"][0]["text"]
    words = page.find("body/main").text_content()
    assert "goes with worse outcome" in words and "Efron ties" in words and "Click" not in words
    assert not page.xpath("//*[@src] | //link | //form") and "TCGA-BB" not in html.tostring(page, encoding="unicode")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (("report", "MKI6"), "Did you mean MKI67"),
        (("report", "MLL2"), "more than one gene"),
        (("report", "MKI67", "--set"), "no gene set"),
        (("report", "MKI67", "--endpoint", "XX"), "XX"),
        (("report", "MKI67", "--adjust", "height"), "Cannot adjust"),
        (("report", "MKI67", "--cohort", "NONE"), "no cohort called"),
        (("report", "MKI67", "--public"), "no cohorts"),
        (("--public", "report", "MKI67"), "Put --public after"),
    ],
)
def test_a_refusal_writes_nothing(lab_store, run, tmp_path, arguments, said):
    refused = run(lab_store, *arguments, "-o", tmp_path / "r.html")
    assert refused.failed and said in refused.err and not list(tmp_path.iterdir())


def test_a_title_is_plain_text(lab_store):
    page = Page("/gene", lambda view: (view.subject, view.subject), [], "gene")
    assert "<title>DEG_p1e-5 · Prognomap</title>" in Report.of(page, View(lab_store, "DEG_p1e-5", {})).text


def test_only_a_report_is_overwritten(lab_store, run, tmp_path):
    (file := tmp_path / "clinical.tsv").write_text("patient\n")
    assert "is not a report" in run(lab_store, "report", "MKI67", "-o", file).err and file.read_text() == "patient\n"
    page = Page(
        "/gene", gene.header, [Panel("gene-later", "Added later", (), lambda _: Body(lead="It came along"))], "gene"
    )
    file.write_text(text := Report.of(page, View(lab_store, "MKI67", {})).text, encoding="utf-8")
    assert "It came along" in text and not run(lab_store, "report", "MAGEA4", "-o", file).failed


def test_the_button_gives_no_report_until_it_is_whole(lab_store, store, tmp_path):
    import_folder(lend_catalogue(lab_store, store), write_cohort(tmp_path / "NEW", n_genes=20))
    client, asked = create_app(store).server.test_client(), {"path": "/gene/MKI67", "search": "?endpoint=PFI"}
    early = client.post("/export/report", data=asked)
    assert early.status_code == 202 and "waiting to be computed" in early.text
    with instead_of_queuing(computed):
        assert "filename=MKI67-report.html" in client.post("/export/report", data=asked).headers["Content-Disposition"]


def test_a_process_that_lacks_a_held_result_exports_it_whole_or_not_at_all(lab_store, atlas, monkeypatch):
    atlas.gene_set(MINE)  # stores what every signature needs
    client, release, compute = (
        create_app(Store(lab_store.home)).server.test_client(),
        threading.Event(),
        Signatures.compute,
    )
    address = "/export/set-signature-forest.csv?subject=Elsewhere=MKI67,CA9,VEGFA:2,SLC2A1,LDHA,ESR1:-1"
    with monkeypatch.context() as slow:
        slow.setattr(Signatures, "compute", lambda *given: release.wait() and compute(*given))
        slow.setattr(settling, "EXPORT_SECONDS", 0)
        try:
            assert client.get(address).status_code == 400
        finally:
            threading.Timer(0.3, release.set).start()
    exported = pd.read_csv(io.StringIO(client.get(address).text))
    assert exported["q"].notna().any()
    pd.testing.assert_series_equal(exported["q"], atlas.gene_set(MINE)["q"])


def test_the_examples_in_the_docs_run(lab_store, store, tmp_path, monkeypatch, capsys):
    import_folder(lend_catalogue(lab_store, store), write_cohort(tmp_path / "BRCA", n_genes=900))
    monkeypatch.setenv("PROGNOMAP_HOME", str(store.home))
    monkeypatch.chdir(tmp_path)
    exec("\n".join(examples("python.md", "python")), made := {})
    assert made["adjusted"].loc[0, "adjusted_for"] == "age,stage" and made["profile"].loc[0, "hr"] > 1
    assert made["across_cohorts"].loc[0, "p"] < 0.05 and len(made["by_patient"]) == 180
    assert made["curves"].layout.xaxis.title.text == "Time (months)" and "Kaplan-Meier" in made["methods_paragraph"]
    assert "Did you mean MKI67" in capsys.readouterr().out


def test_python_gives_the_commands_numbers(lab_store, atlas, run, tmp_path):
    printed = run(lab_store, "gene", "TP53", "--adjust", "age").table
    given = atlas.gene("p53", adjust="age")
    assert list(given) == list(printed)
    pd.testing.assert_frame_equal(given[["hr", "p", "q"]], printed[["hr", "p", "q"]], check_exact=True)

    (gmt := tmp_path / "mine.gmt").write_text("\t".join(["MINE", "", *(f"{g},{w}" for g, w in MINE.items())]))
    for method in ("signature", "mps"):
        options = ("sets", "LAB", "--method", method, "--sets", gmt)
        scores = run(lab_store, *options, "--scores").table.set_index("set").iloc[0]
        assert atlas.scores(pd.Series(MINE), "lab", method).to_dict() == pytest.approx(scores.to_dict(), rel=1e-6)
    row = run(lab_store, "sets", "LAB", "--method", "signature", "--sets", gmt).table.iloc[0]
    assert atlas.gene_set(MINE).loc[0, ["hr", "p"]].tolist() == pytest.approx([row.hr, row.p], rel=1e-9, abs=0)
    assert atlas.scores(list(MINE), "LAB").equals(atlas.scores(pd.Series(list(MINE)), "LAB"))
    assert len(atlas.scores(MINE, "LAB", "cges").dropna()) == 180


def test_python_refuses_what_it_would_otherwise_ignore(atlas, tmp_path):
    for said, call in {
        "no option “cohort”": lambda: atlas.gene_figure("MKI67", cohort="LAB"),
        "no method called": lambda: atlas.scores(PLANTED_SET, "LAB", "gsva"),
        "XX": lambda: atlas.gene_figure("MKI67", endpoint="XX"),
        "Entrez ids or weights": lambda: atlas.gene_set(pd.Series([7157, 4288])),
        "too large or too small": lambda: atlas.gene_set(MINE | {"TP53": float("nan")}),
        "no Prognomap store": lambda: prognomap.open_atlas(tmp_path),
    }.items():
        with pytest.raises(prognomap.AnalysisError, match=said):
            call()
    with pytest.warns(UserWarning, match="NOSUCH"):
        atlas.scores([*MINE, "NOSUCH"], "LAB")
