"""Small files whose right answers can be counted by eye. The evidence is made up, in CIViC's layout."""

import pandas as pd

EVIDENCE_HEADER = (
    "molecular_profile molecular_profile_id disease doid phenotypes therapies therapy_interaction_type evidence_type "
    "evidence_direction evidence_level significance evidence_statement citation_id source_type asco_abstract_id "
    "citation nct_ids rating evidence_status evidence_id variant_origin last_review_date evidence_civic_url "
    "molecular_profile_civic_url is_flagged"
)
LUNG = "Lung Non-small Cell Carcinoma"
EVIDENCE = [
    ("EGFR L858R", LUNG, "Drug A,Drug B", "Supports", "B", "accepted"),
    ("EGFR L858R OR EGFR Exon 19 Deletion", LUNG, "Drug A", "Supports", "A", "accepted"),
    ("EGFR L858R", "Breast Cancer", "Drug C", "Does Not Support", "C", "accepted"),
    ("EGFR L858R AND EGFR T790M", LUNG, "Drug D", "Supports", "B", "accepted"),
    ("EGFR Mutation", LUNG, "Drug E", "Supports", "B", "accepted"),
    ("MET Amplification AND NOT EGFR L858R", LUNG, "Drug F", "Supports", "D", "accepted"),
    ("EML4::ALK Fusion", LUNG, "Drug G", "Supports", "A", "accepted"),
    ("v::ALK Fusion", LUNG, "Drug G", "Supports", "A", "accepted"),
    ("VHL R167Q (c.500G>A)", "Renal Cell Carcinoma", "", "Supports", "C", "accepted"),
    ("EGFR L858R", LUNG, "Drug H", "Supports", "A", "rejected"),
]
PANEL = """gene\talterations\tmatters\tdrugs\tapproved_in\tstudied_in
KRAS\tG12D, G12V\ttherapy\tour compound\t\tlung adenocarcinoma
HER2\t\t\t\t\t
TTN\ttruncating 1-500\tprognosis\t\t\tbreast cancer
MUC16\t\t\t\t\t
"""
N_PATIENTS, N_SEQUENCED = 30, 20
CALLS = [
    (0, "EGFR", "Missense_Mutation", "p.L858R"),
    (0, "EGFR", "Missense_Mutation", "p.Thr790Met"),
    (1, "EGFR", "In_Frame_Del", "p.ELREA746del"),
    (2, "EGFR", "Missense_Mutation", "p.K1300N"),
    (3, "EGFR", "Silent", "p.L858L"),
    (4, "EGFR", "Intron", ""),
    (5, "KRAS", "Missense_Mutation", "p.G12C"),
    (6, "KRAS", "Missense_Mutation", "p.G12D"),
    (7, "IDH1", "Missense_Mutation", "p.R132H"),
    (8, "BRCA2", "Nonsense_Mutation", "p.K3326*"),
    (9, "BRAF", "Missense_Mutation", "p.V600E"),
    *((9, "TTN", "Missense_Mutation", f"p.A{residue}V") for residue in range(2, 402)),
    *((9, f"PASSENGER{number}", "Missense_Mutation", "p.A2V") for number in range(700)),
    *((patient, "TTN", "Silent", "p.A10A") for patient in range(N_SEQUENCED)),
]


def write_evidence(path):
    fields = ["molecular_profile", "disease", "therapies", "evidence_direction", "evidence_level", "evidence_status"]
    rows = pd.DataFrame(EVIDENCE, columns=fields).assign(
        evidence_type="Predictive",
        significance="Sensitivity/Response",
        evidence_statement='A made-up statement, with "quotes" and <b>tags</b>.',
        citation="A test, 2000",
        citation_id=12345,
        source_type="PubMed",
        evidence_id=range(1, len(EVIDENCE) + 1),
        is_flagged="false",
    )
    rows.reindex(columns=EVIDENCE_HEADER.split()).to_csv(path, sep="\t", index=False)
    return path


def write_lung(folder, *, cancer="LUAD", changes=True, fusions=False, panel=()):
    """Patient 9 is hypermutated. 10 has MET amplified, 11 one more copy, and 25, never sequenced, ERBB2 amplified."""
    folder.mkdir(parents=True)
    ids = [f"TCGA-ZZ-{number:04d}" for number in range(N_PATIENTS)]
    clinical = {"patient": ids, "OS": [1, 0] * 15, "OS.time": range(100, 3100, 100), "age": range(40, 70)}
    pd.DataFrame(clinical).to_csv(folder / "clinical.tsv", sep="\t", index=False)
    (folder / "cohort.toml").write_text(f'cancer = "{cancer}"\n[units]\ncopy_number = "log2_ratio"\n')
    columns = ["Tumor_Sample_Barcode", "Hugo_Symbol", "Variant_Classification", "HGVSp_Short"]
    calls = pd.DataFrame([(ids[patient], *call) for patient, *call in CALLS], columns=columns)
    calls[columns[: 3 + changes]].to_csv(folder / "mutations.maf", sep="\t", index=False)
    copies = pd.DataFrame(0.05, index=["MET", "ERBB2", "EGFR", "CDKN2A"], columns=ids)
    copies.iloc[0, [10, 11]], copies.iloc[1, 25], copies.iloc[3, 11] = [1.6, 0.58], 2.0, -0.9
    copies.rename_axis("gene").to_csv(folder / "copy_number.tsv", sep="\t")
    if fusions:
        (folder / "fusions.tsv").write_text(f"sample\tgene1\tgene2\n{ids[12]}\tEML4\tALK\n{ids[13]}\tALK\tTTN\n")
    if panel:
        (folder / "panel.txt").write_text("\n".join(panel))
    return folder
