"""Cohorts as portals and labs hand them out."""

import gzip
import io
import tarfile
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from core.atlas import text_files
from core.errors import InputError
from precompute.ingest import archives, layers, table
from precompute.ingest.importer import import_files
from tests.ingest.conftest import PATIENTS, clinical_frame, matrix_frame, stored
from tests.ingest.studies import OUTCOME, cbioportal_study, gdc_cart, geo_platform, geo_series, tar_gz, tsv

GENES = ["ENSG00000141510.18", "ENSG00000133703.14", "ENSG00000148773.14", "ENSG00000075624.17"]
COUNTS = pd.DataFrame(np.random.default_rng(0).integers(5, 9000, (4, 31)), GENES)
PLAIN = {"clinical.tsv": tsv(clinical_frame()), "expression.tsv": tsv(matrix_frame(["TP53", "KRAS"]))}


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def states(cohort, gene):
    return "".join("-" if np.isnan(value) else str(int(value)) for value in cohort.mutated([gene]).iloc[0])


@pytest.mark.parametrize("packed", [False, True])
def test_a_cbioportal_study(load_only, packed):
    files = cbioportal_study()
    cohort = load_only({"x.tar.gz": tar_gz({f"top/{name}": text for name, text in files.items()})} if packed else files)
    assert (cohort.name, cohort.manifest.title, cohort.manifest.cancer) == ("lung_2020", "Lung (2020)", "LUAD")
    assert cohort.follow_up["OS.event"].tolist() == OUTCOME["OS_STATUS"].tolist()
    assert_allclose(cohort.follow_up["OS.days"], OUTCOME["OS_MONTHS"] * 30.4375)
    assert cohort.covariates["tumor_purity"].tolist() == list(np.arange(30) * 7 % 30)
    assert_allclose(stored(cohort, "expression").loc[["TP53", "MTARC1"]], matrix_frame(["a", "b"]).iloc[:, 1:])
    assert_allclose(stored(cohort, "arms").loc["13q"], [*[1, -1, 0] * 9, 1])
    assert stored(cohort, "copy_number").count(axis=1).to_dict() == {"MTARC1": 20, "TP53": 30}
    assert {gene: states(cohort, gene) for gene in ("TP53", "EGFR", "KRAS", "BRAF")} == {
        "TP53": "1000000000" + "1000000000" + "00000000",
        "EGFR": "0000000000" + "----------" + "00000000",
        "KRAS": "----------" + "0100000000" + "10000000",
        "BRAF": "----------" + "----------" + "00000000",
    }
    assert cohort.panel_sizes.tolist() == [2] * 20 + [np.inf] * 8
    assert (cohort.fusions.to_numpy().tolist(), len(cohort.fusion_patients)) == ([["P03", "EML4", "ALK"]], 12)
    assert any("panels without a gene list" in line and "LOST" in line for line in cohort.manifest.understood)


def test_a_sample_outside_the_copy_number_case_list_is_not_diploid(load_only):
    listed = "stable_id: lung_2020_cna\ncase_list_ids: P20-T01\tP22-T01\n"
    cohort = load_only({**cbioportal_study(), "case_lists/cases_cna.txt": listed})
    assert list(cohort.layer("copy_number").patients) == ["P20", "P22"]


def test_a_rearrangements_direction_is_that_of_its_event(load):
    rows = [("P01", "ALK", "EML4", "Protein Fusion: in frame {EML4:ALK}"), ("P02", "FOXP1", "ROS1", "Antisense Fusion")]
    calls = pd.DataFrame(rows, columns=["Sample_Id", "Site1_Hugo_Symbol", "Site2_Hugo_Symbol", "Event_Info"])
    assert load({"fusions": calls}).fusions.to_numpy().tolist() == [["P01", "EML4", "ALK"]]


def test_a_study_of_metastases_uses_them_and_long_calls_are_a_matrix(load_only):
    files = cbioportal_study()
    files["data_clinical_sample.txt"] = files["data_clinical_sample.txt"].replace("Primary", "Metastasis")
    files["data_cna.txt"] = (
        "Hugo_Symbol\tEntrez_Gene_Id\tSample_Id\tValue\nMYC\t4609\tP21-T01\t2\nMYC\t4609\tP22-T01\t0\n"
    )
    cohort = load_only(files)
    assert cohort.manifest.layers["expression"].patients == 30
    assert stored(cohort, "copy_number").to_dict("index") == {"MYC": {"P21": 2, "P22": 0}}


@pytest.mark.parametrize("probes", [["1_at", "2_at", "3_at", "4_at", "5_at"], ["7157", "3845", "672", "2064", "1956"]])
def test_a_geo_series_needs_its_platform_and_then_has_genes(load_only, probes):
    series, values = geo_series(probes)
    files = {"GSE1234_series_matrix.txt.gz": gzip.compress(series.encode())}
    with pytest.raises(InputError, match=r"Add the table of its platform from GEO: GPL570\.annot\.gz"):
        load_only(files)
    genes = dict(zip(probes, ["MKI67", "MKI67", "DDR1///MIR4640", "", "HER2"], strict=True))
    cohort = load_only({**files, "GPL570.annot.gz": gzip.compress(geo_platform(genes).encode())})
    assert (cohort.name, cohort.manifest.title) == ("GSE1234", "Colon: a study")
    assert_allclose(cohort.follow_up["OS.days"], [*OUTCOME["OS_MONTHS"][:28] * 30.4375, np.nan, np.nan])
    assert_allclose(cohort.covariates["age"], [np.nan] * 3 + list(range(43, 70)))
    higher = values.iloc[:2, :28].mean(axis=1).idxmax()
    assert_allclose(stored(cohort, "expression"), values.loc[[probes[4], higher]].iloc[:, :28])
    assert cohort.manifest.layers["expression"].normals == 2


def test_a_geo_series_without_values_describes_a_matrix_of_its_own(load_only):
    counts = COUNTS.iloc[:, :30].set_axis([f"Colon_{name}" for name in PATIENTS], axis=1).reset_index()
    cohort = load_only(
        {"GSE1234_series_matrix.txt": geo_series(["a"], with_values=False)[0], "GSE1234_raw_counts.tsv": counts}
    )
    assert list(cohort.layer("expression").patients) == [f"GSM{n}" for n in range(100, 128)]


def test_a_gdc_cart_equals_the_same_counts_as_a_matrix(load, load_only):
    files, sheet, clinical = gdc_cart(COUNTS)
    cart = {"gdc_download.tar.gz": tar_gz(files), "gdc_sample_sheet.2026.tsv": sheet, "clinical.tsv": clinical}
    cohort, plain = load_only(cart), load({"expression": COUNTS.iloc[:, :30].set_axis(PATIENTS, axis=1).reset_index()})
    assert stored(cohort, "expression").equals(stored(plain, "expression"))
    assert list(cohort.layer("expression").normal_patients) == ["P00"]
    assert cohort.follow_up.to_numpy().tolist() == [
        [int(months * 30), event] for _, months, event in OUTCOME.to_numpy()
    ]
    assert list(cohort.covariates) == ["age"]
    with pytest.raises(InputError, match="Add the sample sheet"):
        load_only({**files, "clinical.tsv": clinical})
    name = next(name for name in files if name.startswith("id7/"))
    with pytest.raises(InputError, match=r"0007\.rna_seq.* may be cut off"):
        load_only({**cart, "gdc_download.tar.gz": tar_gz({**files, name: files[name].rpartition("ENSG")[0]})})


def test_xena_files_under_their_own_names(load, load_only):
    barcodes = [f"TCGA-05-{number:04d}" for number in range(30)]
    samples, counts = [f"{name}-01A" for name in barcodes], COUNTS.iloc[:, :30]
    survival = pd.DataFrame(
        {"sample": samples, "OS": OUTCOME["OS_STATUS"], "_PATIENT": barcodes, "OS.time": np.arange(30) * 90}
    )
    phenotypes = pd.DataFrame({"sampleID": [name[:15] for name in samples], "gender": ["MALE", "FEMALE"] * 15})[::-1]
    logged = np.log2(counts + 1).set_axis(samples, axis=1).rename_axis("Ensembl_ID").reset_index()
    files = {"TCGA-LUAD.survival.tsv": survival, "LUAD_clinicalMatrix": phenotypes, "TCGA-LUAD.star_counts.tsv": logged}
    cohort, plain = load_only(files), load({"expression": counts.set_axis(PATIENTS, axis=1).reset_index()})
    assert cohort.covariates["sex"].tolist() == ["Male", "Female"] * 15
    assert_allclose(stored(cohort, "expression"), stored(plain, "expression"))


def test_two_tables_that_disagree_on_an_outcome_are_refused(load_only):
    later = clinical_frame(OS_MONTHS=OUTCOME["OS_MONTHS"].where(OUTCOME.index != 4, 99))
    with pytest.raises(InputError, match="disagree on “OS_MONTHS” for P04"):
        load_only({"clinical_old.tsv": clinical_frame(), "clinical_new.tsv": later})


def test_a_zip_single_files_and_a_folder_give_one_cohort(load, run, store, tmp_path):
    (archive := tmp_path / "Our study.zip").write_bytes(
        zipped({f"a/b/{name}": text for name, text in PLAIN.items()} | {"__MACOSX/._x": ""})
    )
    for name, text in zip(("patients 2021.tsv", "data.txt"), PLAIN.values(), strict=True):
        (tmp_path / name).write_text(text)
    assert not run(store, "import", archive).failed
    assert (
        "data.txt is expression"
        in run(store, "import", tmp_path / "data.txt", tmp_path / "patients 2021.tsv", "--name", "LOOSE").err
    )
    assert store.cohort("Our_study").digests == store.cohort("LOOSE").digests == load(PLAIN).digests


def test_two_candidates_for_a_role_are_asked_about_and_a_standard_folder_ignores_them(load_only):
    files = {
        "survival.csv": PLAIN["clinical.tsv"],
        "counts.tsv": PLAIN["expression.tsv"],
        "tpm.tsv": matrix_frame(["MYC"]),
    }
    with pytest.raises(InputError, match=r"Both counts\.tsv and tpm\.tsv look like the expression file"):
        load_only(files)
    assert list(stored(load_only({**files, "cohort.toml": '[files]\n"counts.tsv" = "none"'}), "expression").index) == [
        "MYC"
    ]
    assert load_only({**files, **PLAIN, "old.zip": zipped(PLAIN)}).digests == load_only(PLAIN).digests


@pytest.mark.parametrize("pack", [zipped, tar_gz])
def test_paths_in_an_archive_lead_nowhere(store, tmp_path, pack):
    outside = tmp_path / "outside.txt"
    files = {
        "../../../../clinical.tsv": PLAIN["clinical.tsv"],
        str(outside): "x",
        "..\\..\\expression.tsv": PLAIN["expression.tsv"],
    }
    (archive := tmp_path / ("A.zip" if pack is zipped else "A.tgz")).write_bytes(pack(files))
    assert list(import_files(store, [archive]).manifest.layers) == ["expression"]
    assert sorted(tmp_path.iterdir()) == [archive, store.home] and not list(store.scratch.iterdir())


def test_a_link_in_an_archive_is_not_followed(store, tmp_path):
    (private := tmp_path / "private.tsv").write_text(PLAIN["clinical.tsv"])
    with tarfile.open(tmp_path / "A.tar", "w") as archive:
        link = tarfile.TarInfo("clinical.tsv")
        link.type, link.linkname = tarfile.SYMTYPE, str(private)
        archive.addfile(link)
    with pytest.raises(InputError, match="no clinical table"):
        import_files(store, [tmp_path / "A.tar"])


@pytest.mark.parametrize(
    ("module", "limit", "value", "words"),
    [
        (archives, "MAX_FILES", 1, "holds over 1 files"),
        (archives, "MAX_UNPACKED_BYTES", 500, "A.zip is over the limit"),
        (text_files, "MAX_BYTES", 200, "clinical.tsv is over the limit"),
        (layers, "MAX_FEATURES", 1, "over the limit of 1 rows"),
        (table, "MAX_CELLS", 80, "or 80 cells"),
    ],
)
def test_limits(load_only, store, monkeypatch, module, limit, value, words):
    monkeypatch.setattr(module, limit, value)
    with pytest.raises(InputError, match=words):
        load_only({"A.zip": zipped(PLAIN)})
    assert store.cohorts() == []


def test_each_sample_can_have_its_own_panel(load):
    files = {
        "mutations": "gene\tsample\nTP53\tP00\nKRAS\tP01\nKRAS\tP02\n",
        "sample_panels": "sample\tpanel\nP00\tv1\nP01\tv2\nP02\texome\n",
        "panel_v1.txt": "TP53\n",
        "panel_v2.txt": "TP53\nKRAS\n",
    }
    cohort = load(files)
    assert [states(cohort, gene) for gene in ("TP53", "KRAS", "MYC")] == ["100", "-11", "--0"]
    for row, words in (
        ("", "gives no panel for P02"),
        ("P02\t\n", "no panel"),
        ("P02\tv3\n", "“V3”, which has no list"),
    ):
        with pytest.raises(InputError, match=words):
            load({**files, "sample_panels": f"sample\tpanel\nP00\tv1\nP01\tv2\n{row}"})


def test_substitutions_fusions_and_calls_beside_ratios(load):
    maf = "gene\tsample\teffect\tchr\tstart\tref\talt\tref_context\n" + "".join(
        "\t".join(row.split()) + "\n"
        for row in (
            "TP53 P00 missense 17 5 C T ttACGaa",
            "WRAP53 P00 intron 17 5 C T ttACGaa",
            "TTN P00 silent 2 9 C T ACG",
            "TTN P01 frameshift 2 9 - A ACG",
        )
    )
    ratios, calls = matrix_frame(["MYC", "TP53"]).set_index("gene") - 8, pd.DataFrame({"gene": ["TP53"], "P01": [-2]})
    files = {"mutations": maf, "copy_number": ratios.reset_index(), "copy_number_calls": calls}
    cohort = load({**files, "fusions": "sample\tfusion\nP01\tEML4::ALK\nP05\tNKX2-1-MLL\n"})
    assert cohort.substitutions.to_numpy().tolist() == [["P00", "C", "T", "ACG", 2]]
    assert np.argwhere(~np.isnan(cohort.gistic_calls)).tolist() == [[1, 1]]
    assert cohort.fusions.to_numpy().tolist() == [["P01", "EML4", "ALK"], ["P05", "NKX2-1", "KMT2A"]]
    assert list(cohort.fusion_patients) == ["P00", "P01", "P05"]
