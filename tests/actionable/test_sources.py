"""CIViC's evidence and a user's panel, from the file to the page and the command line."""

import pandas as pd
import pytest

from core.atlas.actionable import actionable_table, gene_rule
from core.atlas.diseases import is_related
from core.atlas.store import Store
from core.errors import AnalysisError, InputError
from core.queries.cohort_tables import ALTERATION_TABLES
from core.queries.search import only_match, search
from core.queries.therapies import evidence_rows, therapy_rows
from precompute.ingest.evidence import add_evidence, add_panel
from tests.actionable.files import PANEL, write_evidence
from tests.test_panels import draw, words_of


def written(tmp_path, text, name="panel.tsv"):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return tmp_path / name


def test_evidence_keeps_the_tiers_apart(store, lung, tmp_path):
    lung()
    assert "9 items of CIViC evidence on 5 genes; left out 1" in add_evidence(store, write_evidence(tmp_path / "e.tsv"))
    rows = evidence_rows(store, "EGFR", gene_rule("EGFR", "L858R"), "LUAD")
    assert list(zip(rows["id"], rows["tier"], strict=True)) == [
        ("2", "This variant in this cancer"),
        ("1", "This variant in this cancer"),
        ("3", "This variant in another cancer"),
        ("4", "This variant with other alterations in this cancer"),
        ("5", "Any mutation of this gene in this cancer"),
        ("6", "Another change in this gene"),
    ]
    assert set(evidence_rows(store, "ALK", gene_rule("ALK", "EML4::ALK"))["tier"]) == {"This variant"}
    assert list(evidence_rows(store, "VHL", gene_rule("VHL", "R167Q"))["tier"]) == ["This variant"]
    words = words_of(draw(store, "target-evidence", "EGFR"))
    assert all(part in words for part in ("Does not support", "A: validated", "pubmed.ncbi.nlm.nih.gov"))


def test_another_file_leaves_the_evidence_as_it_was(store, tmp_path):
    add_evidence(store, write_evidence(tmp_path / "e.tsv"))
    with pytest.raises(InputError, match="lacks molecular_profile"):
        add_evidence(store, written(tmp_path, PANEL))
    assert len(evidence_rows(store, "EGFR")) == 6


@pytest.mark.parametrize(
    ("gene", "variant", "cancer", "closest"),
    [
        ("KRAS", "G12C", "LUAD", "This variant in this cancer: approved therapy"),
        ("KRAS", "G12C", "BRCA", "This variant in another cancer"),
        ("KRAS", "G12", "LUAD", "This variant in this cancer: other evidence"),
        ("KRAS", "T20R", "LUAD", "Another change in this gene"),
        ("BRCA2", "truncating", "OV", "Some of these variants in this cancer: approved therapy"),
        ("MYD88", "L273P", "", "This variant"),
    ],
)
def test_the_closest_row_comes_first(store, gene, variant, cancer, closest):
    assert therapy_rows(actionable_table(store), gene, gene_rule(gene, variant), cancer)["tier"].iloc[0] == closest


def test_a_panel_changes_what_counts_and_is_private(store, lung, tmp_path):
    lung()
    summary = add_panel(store, written(tmp_path, PANEL))
    assert "4 genes; 1 take their alterations from the shipped table; nothing qualifies in MUC16" in summary
    rows = draw(store, "landscape-heatmap", "", panel="own").numbers
    assert dict(zip(rows["feature"], rows["altered"], strict=True)) == {"ERBB2": 0, "KRAS": 1, "TTN": 0}
    assert only_match(search(store, "our compound"), "our compound").kind == "drug"

    public = Store(store.home, public=True)
    assert not [hit for hit in search(public, "our compound") if hit.kind == "drug"]
    for name, subject in (("landscape-table", ""), ("target-therapies", "KRAS")):
        with pytest.raises(AnalysisError, match="no panel of your own"):
            draw(public, name, subject, panel="own")

    add_panel(store, written(tmp_path, "KRAS\n"))
    assert list(draw(store, "landscape-heatmap", "", panel="own").numbers["altered"]) == [2]


@pytest.mark.parametrize(
    "text", ["KRAS\nher2\n", "Gene\nKRAS\n\nERBB2", "KRAS, ERBB2", "Our panel\n\nsymbol;note\nKRAS;\nERBB2;x"]
)
def test_a_list_of_genes_is_a_panel(store, tmp_path, text):
    add_panel(store, written(tmp_path, text))
    assert list(actionable_table(store, own=True).genes.index) == ["ERBB2", "KRAS"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("gene\tdrugs\nKRAS\tx\n", "names no alterations"),
        ("gene\talterations\nKRAS\tactive\n", "“active” is not an alteration of KRAS"),
        ("gene\talterations\nKRAS\tG12C\n1-Mar\tmutation\n", "“1-Mar”"),
        ("gene\talterations\tmatters\nKRAS\tG12C\tfun\n", "matters for “fun”"),
        ("gene\talterations\tmatters\tapproved_in\nKRAS\tG12\tresistance\tCOAD\n", "not about therapy"),
        ("name\tsize\nKRAS\t2\n", "no gene column"),
    ],
)
def test_a_doubtful_panel_is_refused(store, tmp_path, text, words):
    with pytest.raises(InputError, match=words):
        add_panel(store, written(tmp_path, text))
    assert not (store.home / "reference" / "panel.tsv").exists()


def test_every_table_prints(run, store, lung, tmp_path):
    lung()
    add_evidence(store, write_evidence(tmp_path / "e.tsv"))
    add_panel(store, written(tmp_path, PANEL))
    assert "not computed yet" in run(store, "results", "LUNG", "actionable").err
    assert not run(store, "precompute", "--stages", "alterations").failed
    too_small = {"co_occurrence", "substitutions", "trinucleotides"}
    assert set(run(store, "results", "LUNG").table["table"]) == set(ALTERATION_TABLES) - too_small
    genes = run(store, "results", "LUNG", "actionable").table.set_index("gene")
    assert list(genes.loc["EGFR", ["sequenced", "mutated", "qualifying", "approved_here"]]) == [20, 3, 2, 2]
    assert pd.isna(genes.loc["ALK", "fused"])
    assert genes.loc["ALK", "lower_bound"]


@pytest.mark.parametrize(
    ("text", "kind", "name"),
    [
        ("BRAF V600E", "variant", "BRAF V600E"),
        ("braf:p.Val600Glu", "variant", "BRAF V600E"),
        ("her2 amp", "variant", "ERBB2 amplification"),
        ("EML4::ALK", "variant", "ALK EML4::ALK fusion"),
        ("Osimertinib", "drug", "osimertinib"),
        ("trastuzumab", "drug", "trastuzumab"),
    ],
)
def test_search_finds_variants_and_drugs(lab_store, text, kind, name):
    hit = only_match(search(lab_store, text), text)
    assert (hit.kind, hit.name) == (kind, name)
    assert "osimertinib" in [hit.name for hit in search(lab_store, "osimertanib")]


@pytest.mark.parametrize(
    ("disease", "related"),
    [("Her2-receptor Positive Breast Cancer", True), ("Breast Cancer", False), ("Mucosal Melanoma", False)],
)
def test_an_unlisted_subtype_is_not_called_another_cancer(disease, related):
    assert is_related(disease, "BRCA") == related
