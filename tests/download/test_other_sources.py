"""cBioPortal studies, gene sets and gene names."""

import pytest

from core.atlas.actionable import actionable_table
from core.atlas.collections import credit, shipped_collections
from core.atlas.genes import gene_table
from core.atlas.store import Store
from core.errors import UnknownNameError
from core.queries.search import find_gene, find_set
from core.queries.therapies import evidence_rows
from precompute.ingest.importer import import_folder
from tests.actionable.files import write_evidence
from tests.ingest.studies import cbioportal_study, tar_gz

HGNC = "/public-download-files/hgnc/tsv/tsv/hgnc_complete_set.txt"
MSIGDB = "/gsea-msigdb/msigdb/release/2025.1.Hs/{}.v2025.1.Hs.symbols.gmt"
COLLECTIONS = (
    "h.all c1.all c2.cgp c2.cp.pid c2.cp.reactome c2.cp.wikipathways c3.mir.mirdb c3.mir.mir_legacy c3.tft.gtrd "
    "c3.tft.tft_legacy c4.cgn c4.cm c5.go.bp c5.go.cc c5.go.mf c5.hpo c6.all c7.immunesigdb c7.vax c8.all"
)
GENES = """symbol\tname\tlocus_group\tlocation\talias_symbol\tprev_symbol\tentrez_id\tensembl_gene_id
KMT2D\tlysine methyltransferase 2D\tprotein-coding gene\t12q13.12\t"ALR|MLL4"\t"TNRC21|MLL2"\t8085\tENSG00000167548
KMT2B\tlysine methyltransferase 2B\tprotein-coding gene\t19q13.12\t"MLL2|MLL4"\t\t9757\tENSG00000272333
RENAMED1\tmarker of proliferation\tprotein-coding gene\t10q26.2\t\tMKI67\t4288\tENSG00000148773
NEWGENE1\ta new gene\tnon-coding RNA\t1p36\t\t\t\tENSG00000999999
"""


def test_a_study_is_fetched_afresh_each_time(run, store, mirror):
    mirror.files["/lung_2020.tar.gz"] = tar_gz({f"lung_2020/{name}": text for name, text in cbioportal_study().items()})
    for _ in range(2):
        assert not run(store, "download", "--study", "LUNG_2020").failed
    manifest = store.cohort("lung_2020").manifest
    assert (manifest.origin, manifest.patients, list(manifest.downloads)) == ("download", 30, ["lung_2020.tar.gz"])
    assert [path for path, _ in mirror.requests] == ["/lung_2020.tar.gz"] * 2
    assert (
        f"{mirror.address}/other.tar.gz: the server has no such file" in run(store, "download", "--study", "other").err
    )


def test_newer_gene_sets_and_names_arrive_together_and_keep_stored_cohorts_readable(run, store, mirror, lab_folder):
    import_folder(store, lab_folder)
    before = run(store, "gene", "MKI67").table
    for stem in COLLECTIONS.split():
        mirror.files[MSIGDB.format(stem)] = f"NEW_{stem.upper()}\thttps://example.org\tRENAMED1\tTP53\tESR1\n".encode()
    assert "Could not get the HGNC gene names" in run(store, "download", "--gene-sets").err
    assert credit(store, "H") == "MSigDB 7.5.1, H"
    with pytest.raises(UnknownNameError, match="more than one gene"):
        find_gene(store, "MLL2")

    mirror.files[HGNC] = GENES.encode()
    assert not run(store, "download", "--gene-sets").failed
    assert [credit(store, name).partition(",")[0] for name in shipped_collections()].count("MSigDB 2025.1") == 20
    assert find_set(store, "NEW_H.ALL").members == ["ESR1", "MKI67", "TP53"]
    assert [find_gene(store, name) for name in ("MLL2", "RENAMED1", "ENSG00000999999")] == [
        "KMT2D",
        "MKI67",
        "NEWGENE1",
    ]
    assert gene_table().candidates("MLL4") == ["KMT2B", "KMT2D"]
    assert run(store, "gene", "RENAMED1").table.equals(before)


def test_an_added_collection_gives_the_numbers_of_its_file(run, store, lab_folder, tmp_path):
    import_folder(store, lab_folder)
    (path := tmp_path / "ours.gmt").write_text("Risk\t\tMKI67\tKRAS\tHER2\tTP53\tESR1\nHALLMARK_HYPOXIA\tmine\tMKI67\n")
    assert "Added the collection OURS: 2 sets" in run(store, "add", "gene-sets", path).err
    assert "already a collection called OURS" in run(store, "add", "gene-sets", path).err
    added, by_file = (
        run(store, "sets", "LAB", "--method", "signature", "--sets", sets).table for sets in ("ours", path)
    )
    assert added["set"].tolist() == ["Risk", "HALLMARK_HYPOXIA (OURS)"] and added["p"].count() > 0
    assert added.drop(columns="set").equals(by_file.drop(columns="set"))
    assert find_set(store, "HALLMARK_HYPOXIA").about["collection"] == "H"
    with pytest.raises(UnknownNameError):
        find_set(Store(store.home, public=True), "Risk")
    assert not run(store, "remove", "--gene-sets", "ours").failed
    with pytest.raises(UnknownNameError):
        find_set(store, "Risk")


def test_evidence_is_the_same_downloaded_or_added(run, store, mirror, tmp_path):
    mirror.files["/downloads/nightly/nightly-ClinicalEvidenceSummaries.tsv"] = path = write_evidence(tmp_path / "e.tsv")
    other = Store(tmp_path / "other")
    assert "9 items of CIViC evidence" in run(store, "download", "--evidence").err
    assert not run(other, "add", "evidence", path).failed
    assert len(rows := evidence_rows(store, "EGFR")) == 6 and rows.equals(evidence_rows(other, "EGFR"))
    (tmp_path / "genes.txt").write_text("KRAS\nEGFR\n")
    assert not run(other, "add", "panel", tmp_path / "genes.txt").failed
    assert list(actionable_table(other, own=True).genes.index) == ["EGFR", "KRAS"]
