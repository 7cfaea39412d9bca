import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from core.errors import InputError
from tests.ingest.conftest import PATIENTS, clinical_frame, matrix_frame, stored

BARCODES = [f"TCGA-AA-{number:04d}" for number in range(30)]


def test_every_kind_of_id_becomes_one_symbol(load):
    names = ["ENSG00000141510.16", "3845", "MARCH1", "HLA.A", "SLC35E2|728661", "RAD1", "c1orf112", "ENSG00000099977"]
    cohort = load({"expression": matrix_frame([*names, "NOVEL9", "?|100130426", "1-Mar", "ENSG09999999999"])})
    assert set(stored(cohort, "expression").index) == {
        "TP53",
        "KRAS",
        "MARCHF1",
        "HLA-A",
        "SLC35E2B",
        "RAD1",
        "C1orf112",
        "DDT",
        "NOVEL9",
    }
    assert "expression.tsv, gene symbols that a spreadsheet turned into dates: 1 (1-Mar)" in cohort.manifest.dropped


def test_an_alias_never_displaces_the_approved_symbol_or_guesses(load):
    frame = matrix_frame(["ERBB2", "HER2", "MLL2"])
    frame.iloc[1, 1:] += 5
    values = stored(load({"expression": frame}), "expression")
    assert list(values.index) == ["ERBB2", "HER2", "MLL2"]
    assert values.loc["ERBB2"].tolist() == frame.iloc[0, 1:].tolist()
    assert list(stored(load({"expression": matrix_frame(["MLL2", "KMT2B"])}), "expression").index) == ["KMT2B", "KMT2D"]


@pytest.mark.parametrize("step", [1, -1], ids=["as written", "reversed"])
def test_one_tumour_a_patient_and_normals_apart(load, step):
    samples = {
        "TCGA-AA-0000-11A": 1, "TCGA-AA-0000-01B": 2, "TCGA.AA.0000.01A.11R.A29S.07": 3,
        "TCGA-AA-0001-06A": 4, "tcga_aa_0002_01": 5, "TCGA-AA-0002-02A": 6,
        "TCGA-AA-0003-03A": 7, "TCGA-ZZ-9999-01A": 8,
    }  # fmt: skip
    files = {"expression": pd.DataFrame([{"gene": "TP53", **dict(list(samples.items())[::step])}])}
    cohort = load({**files, "clinical": clinical_frame(BARCODES, type="LUAD")})
    assert stored(cohort, "expression").loc["TP53"].to_dict() == {
        "TCGA-AA-0000": 3,
        "TCGA-AA-0002": 5,
        "TCGA-AA-0003": 7,
    }
    assert (list(cohort.layer("expression").normal_patients), cohort.layer("expression").normals.item()) == (
        ["TCGA-AA-0000"],
        1,
    )
    melanoma = load({**files, "clinical": clinical_frame(BARCODES, type="SKCM")})
    assert stored(melanoma, "expression").loc["TP53", "TCGA-AA-0001"] == 4
    assert "metastases" in melanoma.manifest.time_origin


def test_sample_ids_of_the_clinical_table_and_mangled_ids_match(load):
    clinical = clinical_frame(sample_id=[f"{number}-T" for number in range(30)])
    cohort = load({"clinical": clinical, "expression": matrix_frame(["TP53"], ["X3.T", "p-07", "12-t"])})
    assert list(cohort.layer("expression").patients) == ["P03", "P07", "P12"]


def count_frame():
    random = np.random.default_rng(0)
    counts = random.poisson(np.outer(random.lognormal(3, 2, 300), random.uniform(0.5, 2, 30)))
    counts[0] = np.arange(30) == 0
    return pd.DataFrame(counts, index=pd.Index([f"G{n:03d}" for n in range(300)], name="gene"), columns=PATIENTS)


def test_counts_are_scaled_by_their_upper_quartile(load):
    counts = count_frame()
    cohort = load({"expression": pd.concat([counts, counts[5:6].set_axis(["__no_feature"]) * 999]).reset_index()})
    assert cohort.manifest.layers["expression"].unit == "counts"
    assert_allclose(stored(cohort, "expression"), np.log2(1000 * counts / counts[counts > 0].quantile(0.75) + 1))
    assert cohort.layer("expression").features["expressed"].tolist()[:2] == [False, True]


def test_linear_and_log_values_give_the_same_matrix(load):
    tpm = count_frame() / count_frame().sum() * 1e6
    linear, logged = (load({"expression": frame.reset_index()}) for frame in (tpm, np.log2(tpm + 1)))
    assert [cohort.manifest.layers["expression"].unit for cohort in (linear, logged)] == ["linear", "log2"]
    assert_allclose(stored(linear, "expression"), stored(logged, "expression"))


def test_an_unclear_or_impossible_unit_is_asked_about(load):
    frame = (matrix_frame(["TP53", "KRAS"]).set_index("gene") * 6.1).reset_index()
    with pytest.raises(InputError, match="a log or a linear scale"):
        load({"expression": frame})
    assert (
        load({"expression": frame, "cohort.toml": "[units]\nexpression = 'TPM'"}).manifest.layers["expression"].unit
        == "linear"
    )
    with pytest.raises(InputError, match="cannot be in the unit “log2”"):
        load({"expression": count_frame().reset_index(), "cohort.toml": "[units]\nexpression = 'log2'"})


def test_other_features_find_their_genes(load):
    cohort = load(
        {
            "protein": matrix_frame(["HER2_pY1248", "PDK1", "E-Cadherin", "X4EBP1_pS65", "Mitochondria"]),
            "mirna": matrix_frame(["hsa-let-7a-1", "hsa-miR-21-5p"]),
            "methylation": matrix_frame(["MGMT_P281_F", "cg00000029"]),
            "immune": matrix_frame(["T.cells.CD8", "P.value", "RMSE"])
            .set_index("gene")
            .T.assign(CancerType="X")
            .reset_index(),
        }
    )
    genes = {
        feature: gene
        for name in cohort.manifest.layers
        for feature, gene in cohort.layer(name).features[["feature", "gene"]].to_numpy()
    }
    assert genes == {
        "HER2_pY1248": "ERBB2", "PDK1": "PDPK1", "E-Cadherin": "CDH1", "X4EBP1_pS65": "EIF4EBP1",
        "Mitochondria": "Mitochondria",
        "hsa-let-7a-1": "MIRLET7A1", "hsa-miR-21-5p": "MIR21", "MGMT_P281_F": "MGMT",
        "cg00000029": "cg00000029",
        "T.cells.CD8": "T.cells.CD8",
    }  # fmt: skip


MAF = pd.DataFrame(
    [
        ("TP53", "17", "P00", "Missense_Mutation", "p.R175H", "PASS"),
        ("TP53", "17", "P00", "Nonsense_Mutation", "p.Q100*", "PASS"),
        ("TP53", "17", "P01", "Silent", "p.P72P", "PASS"),
        ("TP53", "17", "P02", "Frame_Shift_Del", "p.K10fs", "wga"),
        ("TP53", "17", "P03", "Missense_Mutation", "p.R273C", "oxog,wga"),
        ("MLL2", "12", "P01", "Splice_Site", "", "PASS"),
        ("MLL2", "19", "P02", "Missense_Mutation", "p.A5V", "PASS"),
    ],
    columns=["Hugo_Symbol", "Chromosome", "Tumor_Sample_Barcode", "Variant_Classification", "HGVSp_Short", "FILTER"],
)


def test_mutation_status_has_three_states(load):
    cohort = load({"mutations": MAF})
    assert stored(cohort, "mutations").T.to_dict("list") == {"KMT2B": [0, 0, 1], "KMT2D": [0, 1, 0], "TP53": [1, 0, 1]}
    assert list(cohort.layer("mutations").patients) == ["P00", "P01", "P02"]
    assert cohort.calls("TP53")["residue"].tolist() == [175, 100, 10]


def test_a_roster_adds_wild_types_and_a_panel_limits_the_genes(load):
    cohort = load({"mutations": MAF, "sequenced.txt": "sample\r\nP00\r\nP09\r\n\r\n", "panel.txt": "tp53\nEGFR\n"})
    assert stored(cohort, "mutations").T.to_dict("list") == {"EGFR": [0, 0, 0, 0], "TP53": [1, 0, 1, 0]}


def test_a_labs_normals_are_never_taken_for_its_tumours(load):
    pairs = pd.concat([clinical_frame(sample_id=[f"{name}_{end}" for name in PATIENTS]) for end in "NT"])
    matrix = matrix_frame(["TP53"], pairs["sample_id"].tolist())
    with pytest.raises(InputError, match="one may be a normal"):
        load({"clinical": pairs, "expression": matrix})
    cohort = load({"clinical": pairs.assign(tissue=np.repeat(["Adjacent normal", "Tumor"], 30)), "expression": matrix})
    assert cohort.layer("expression").values[0].tolist() == matrix.iloc[0, 31:].tolist()
    assert cohort.layer("expression").normals[0].tolist() == matrix.iloc[0, 1:31].tolist()


def test_row_numbers_before_entrez_ids_and_lists(load):
    def saved_by_r(frame):
        return frame.set_axis(range(1, len(frame) + 1)).to_csv(quoting=2)

    files = {
        "expression.csv": saved_by_r(matrix_frame([7157, 3845])),
        "mutations": MAF,
        "panel.csv": saved_by_r(pd.DataFrame({"x": ["TP53", "EGFR"]})),
        "sequenced.csv": saved_by_r(pd.DataFrame({"x": ["P08", "P09"], "done": ["yes", "no"]})),
    }
    cohort = load(files)
    assert list(stored(cohort, "expression").index) == ["KRAS", "TP53"]
    assert list(stored(cohort, "mutations").index) == ["EGFR", "TP53"]
    assert list(stored(cohort, "mutations")) == ["P00", "P01", "P02", "P08"]
    with pytest.raises(InputError, match="lists no patient"):
        load({"mutations": MAF, "sequenced.txt": "Q1\nQ2\n"})


@pytest.mark.parametrize(
    ("heading", "values"),
    [
        ("status", ["mutated", "WT"]),
        ("Mutation_Status", ["Somatic", "Germline"]),
        ("Variant Type", ["nonsynonymous SNV", "synonymous SNV"]),
        ("effect", ["missense_variant", "not detected"]),
    ],
)
def test_rows_that_are_not_somatic_changes_are_wild_type(load, heading, values):
    calls = pd.DataFrame({"gene": "TP53", "sample": PATIENTS, heading: values * 15, "FILTER": "NA"})
    assert stored(load({"mutations": calls}), "mutations").loc["TP53"].tolist() == [1, 0] * 15


def test_clinical_columns_and_missing_codes_in_a_matrix_are_not_values(load):
    genes = matrix_frame(["TP53", "KRAS"]).set_index("gene").T.reset_index(drop=True)
    genes.loc[0, "KRAS"] = -999
    sheet = pd.concat([clinical_frame(OS_MONTHS=np.arange(30) * 9, age=np.arange(40, 70)), genes], axis=1)
    values = stored(load({"clinical": sheet, "expression": sheet}), "expression")
    assert_allclose(values, genes[["KRAS", "TP53"]].replace(-999, np.nan).T)
