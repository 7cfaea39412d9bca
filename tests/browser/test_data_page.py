"""From dropped files, or a download button, to a cohort on every page."""

import base64
import io
import threading
import zipfile

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from core.atlas.store import Store
from precompute.ingest.importer import import_folder
from tests.browser.driving import PATIENCE_MS, export, figure_in, search_for, serving, visit
from tests.download.layouts import MC3, RPPA
from tests.download.server import serving_files
from tests.simulate import survival, write_cohort

DROP = """(zone, files) => {
    const dataTransfer = new DataTransfer();
    for (const [name, data] of files)
        dataTransfer.items.add(new File([Uint8Array.from(atob(data), c => c.charCodeAt(0))], name));
    for (const type of ["dragover", "drop"])
        zone.dispatchEvent(new DragEvent(type, { dataTransfer, bubbles: true, cancelable: true }));
}"""


@pytest.fixture(scope="module")
def site(tmp_path_factory, source_files):
    store = Store(tmp_path_factory.mktemp("data_page"))
    import_folder(store, write_cohort(tmp_path_factory.mktemp("first") / "FIRST", n_genes=20, n_patients=30))
    with serving_files(source_files[0]) as mirror:
        env = {"PROGNOMAP_MIRROR": mirror.address, "no_proxy": "127.0.0.1"}
        with serving(store.home, env=env) as address:
            yield address, store, mirror


def drop(page, panel, files):
    encoded = [[name, base64.b64encode(content).decode()] for name, content in files.items()]
    page.locator(f"#{panel} .drop-zone").evaluate(DROP, encoded)


def settled(page):
    expect(page.locator("#add .working")).to_have_count(0)


def messy_files(n=80):
    """A registry's spreadsheet, and counts as featureCounts' users save them in a German Excel."""
    random = np.random.default_rng(5)
    marker = random.normal(size=n)
    outcome, ids = survival(random, 1.2 * marker, rounding=30), [f"Pat {number:03d}" for number in range(n)]
    clinical = pd.DataFrame(
        {
            " Study no. ": ids,
            "Age (yrs)": random.integers(40, 85, n),
            "Stage": random.choice(["IA", "stage 2", "pIIIb", "Ⅳ", "[Not Available]"], n),
            "Radiation": random.choice(["yes", "no"], n),
            "Follow-up": outcome.time / 30,
            "censored": (~outcome.event).astype(int),
        }
    )
    with pd.ExcelWriter(sheet := io.BytesIO()) as book:
        pd.DataFrame(["Exported for the study", "Do not share"]).to_excel(book, sheet_name="Notes", index=False)
        clinical.reindex([*range(40), -1, *range(40, n)]).to_excel(book, sheet_name="Data", index=False, startrow=2)
        book.sheets["Data"]["A1"] = "Lung registry"
    levels = 2 ** random.normal(9, 0.3, (6, n)) * np.array([[1], [0.1], [3], [4], [5], [6]])
    levels[0] *= 2 ** (0.5 * marker)
    genes = ["ENSG00000148773.14", "2-Sep", "1-Mar", "tp53", "NOSUCHGENE", "ACTB"]
    counts = pd.DataFrame(
        random.poisson(levels * random.uniform(0.5, 2, n)), genes, [name.replace(" ", ".") for name in ids]
    )
    counts = counts.assign(Control=900).to_csv(sep=";", lineterminator="\r\n").encode("utf-8-sig")
    return {"Registry (final).xlsx": sheet.getvalue(), "run7_counts.csv": counts}, outcome


def test_messy_files_go_from_a_drop_to_a_survival_curve(page, site):
    (address, store, _), (files, outcome) = site, messy_files()
    visit(page, f"{address}/data")
    drop(page, "add", files)
    expect(page.locator("#add .question")).to_contain_text("in days, months or years?", timeout=PATIENCE_MS)
    page.locator("#add .open").get_by_label("Unit").select_option("months")
    expect(page.locator("#add .question")).to_contain_text("which values of “censored” (0, 1) mean")
    page.locator("#add .open").get_by_label("0").check()
    expect(page.locator("#add .answer")).to_contain_text(f"80 have overall survival, with {outcome.n_events} events")
    expect(figure_in(page, "add")).to_contain_text("Number at risk")
    for words in (
        "match no patient in the clinical table: 1 (Control)",
        "turned into dates: 1 (1-Mar)",
        "2-Sep → SEPTIN2",
        "(NOSUCHGENE)",
        "not known at time zero: 1 (Radiation)",
        "unit counts",
    ):
        expect(page.locator("#add")).to_contain_text(words)
    assert [cohort.name for cohort in store.cohorts()] == ["FIRST"]

    page.get_by_label("Short name").fill("first")
    page.get_by_label("Radiation", exact=True).check()
    expect(page.locator("#add")).to_contain_text("covariates: age, stage, radiation")
    settled(page)
    expect(page.get_by_label("Short name")).to_have_value("first")
    page.get_by_role("button", name="Add this cohort").click()
    expect(page.locator("#add .problem")).to_contain_text("already a cohort called FIRST")
    page.get_by_label("Short name").fill("My lung")
    page.get_by_label("Title").fill("<b>Ours</b>")
    page.get_by_role("button", name="Add this cohort").click()
    expect(page.locator("#add .success")).to_contain_text("My_lung is added")
    expect(page.locator("#stored tr", has_text="My_lung")).to_contain_text("<b>Ours</b>")
    assert not list(store.home.glob("uploads/*"))

    search_for(page, "MKI67")
    expect(page.locator("#answer")).to_contain_text("My_lung", timeout=PATIENCE_MS)
    visit(page, f"{address}/gene/MKI67?cohort=My_lung")
    expect(figure_in(page, "curves")).to_contain_text("in My_lung")
    patients = pd.read_csv(io.BytesIO(export(page, "curves", "CSV")))
    assert patients["event"].tolist() == outcome.event.tolist()
    assert patients["days"].tolist() == pytest.approx(outcome.time / 30 * 365.25 / 12)

    visit(page, f"{address}/data")
    remove = page.locator("#stored tr", has_text="My_lung").get_by_role("button", name="Remove")
    page.once("dialog", lambda question: question.dismiss())
    remove.click()
    assert store.find("My_lung")
    page.once("dialog", lambda question: question.accept())
    remove.click()
    expect(page.locator("#stored")).not_to_contain_text("My_lung")
    assert not store.find("My_lung")


def test_the_template_imports_as_it_is_and_a_large_file_goes_in_pieces(page, site, tmp_path):
    address, store, _ = site
    visit(page, f"{address}/data")
    with page.expect_download() as download:
        page.get_by_text("Download a template").click()
    download.value.save_as(template := tmp_path / "template.zip")
    assert "clinical.csv" in zipfile.ZipFile(template).namelist()
    (large := tmp_path / "slides.pdf").write_bytes(np.random.default_rng(0).bytes(25_000_000))
    with page.expect_file_chooser() as chooser:
        page.locator("#add").get_by_role("button", name="Choose files").click()
    chooser.value.set_files([template, large])
    expect(page.locator("#add")).to_contain_text("24 patients sequenced (as listed)", timeout=PATIENCE_MS)
    assert next(store.home.glob("uploads/*/files/slides.pdf")).read_bytes() == large.read_bytes()
    page.get_by_label("mutations.csv").select_option("none")
    expect(page.locator("#add")).not_to_contain_text("patients sequenced")
    page.get_by_role("button", name="Discard these files").click()
    expect(page.locator("#add")).to_contain_text("Drop a clinical table")
    assert not list(store.home.glob("uploads/*"))


def test_the_download_button_shows_progress_cancels_and_names_a_failed_source(page, site):
    address, store, mirror = site
    release = threading.Event()
    mirror.faults = {MC3: [lambda: release.wait(PATIENCE_MS / 1000) and None], RPPA: ["web page"]}
    visit(page, f"{address}/data")
    page.get_by_text("Only some cohorts").click()
    page.get_by_label("LUAD", exact=True).check()
    start = page.get_by_role("button", name="Download TCGA (1.2 GB)")
    start.click()
    expect(page.locator("#stored .working")).to_contain_text("Fetching expression")
    page.get_by_role("button", name="Cancel the download").click()
    expect(page.locator("#stored .download-status")).to_have_count(0)
    release.set()
    assert not store.find("LUAD")

    start.click()
    expect(page.locator("#stored")).to_contain_text(f"Could not get protein from {mirror.address}{RPPA}")
    start.click()
    expect(page.locator("#stored")).to_contain_text("The download is done")
    assert "protein" in store.cohort("LUAD").manifest.layers and not store.find("GBM")
    row = page.locator("#stored tbody tr", has_text="LUAD")
    row.get_by_role("button", name="Cancel").click()
    expect(row).to_contain_text("Cancelled")
    row.get_by_role("button", name="Compute").click()
    expect(row).to_contain_text("Ready", timeout=PATIENCE_MS)


def test_a_dropped_collection_is_searched_and_has_its_pages(page, site):
    visit(page, f"{site[0]}/data")
    drop(page, "sets", {"lab sets.gmt": b"OUR_SIGNATURE\tfrom 2026\tMKI67\tESR1\tHER2\tKRAS\tTP53\tNOPE1\n"})
    expect(page.locator("#sets")).to_contain_text("Added the collection LAB_SETS: 1 set of 6 genes. Not recognised")
    expect(page.locator("#sets tbody")).to_contain_text("OUR_SIGNATURE")
    search_for(page, "our signature")
    expect(page.locator(".subtitle")).to_contain_text("From the collection LAB_SETS")
    expect(page.locator("#members")).to_contain_text("ERBB2")
