"""Small cohorts in the layouts of cBioPortal, GEO and GDC, as file names and their contents."""

import io
import tarfile

import numpy as np
import pandas as pd

from tests.ingest.conftest import PATIENTS, clinical_frame, matrix_frame

SAMPLES = [f"{name}-T01" for name in PATIENTS]
OUTCOME = clinical_frame()


def tsv(frame):
    return frame.to_csv(sep="\t", index=False, lineterminator="\n")


def tar_gz(files):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        for name, text in files.items():
            entry, data = tarfile.TarInfo(name), text.encode()
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return buffer.getvalue()


def cbioportal_study():
    """P00-P09 had the panel SMALL, P10-P19 a panel whose list is missing, P20-P27 exomes; P28 and P29 nothing."""
    files = {"meta_study.txt": "type_of_cancer: luad\ncancer_study_identifier: lung_2020\nname:Lung (2020)\npmid: 1\n"}

    def add(name, kind, datatype, content, **meta):
        fields = {"genetic_alteration_type": kind, "datatype": datatype, "data_filename": f"data_{name}.txt", **meta}
        files[f"meta_{name}.txt"] = "cancer_study_identifier: lung_2020\n" + "".join(
            f"{k}: {v}\n" for k, v in fields.items()
        )
        files[f"data_{name}.txt"] = content

    def described(frame):
        lines = (
            frame.columns.str.title(),
            frame.columns.str.lower(),
            ["STRING"] * frame.shape[1],
            "1" * frame.shape[1],
        )
        return "".join("#" + "\t".join(line) + "\n" for line in lines) + tsv(frame)

    status = np.where(OUTCOME["OS_STATUS"], "1:DECEASED", "0:LIVING")
    patients = OUTCOME.rename(columns={"patient": "PATIENT_ID"}).assign(OS_STATUS=status, AGE=range(40, 70))
    samples = pd.DataFrame(
        {"PATIENT_ID": PATIENTS, "SAMPLE_ID": SAMPLES, "SAMPLE_TYPE": "Primary", "TUMOR_PURITY": np.arange(30) * 7 % 30}
    )
    samples.loc[30] = ["P00", "P00-M01", "Metastasis", 99]
    add("clinical_patient", "CLINICAL", "PATIENT_ATTRIBUTES", described(patients))
    add("clinical_sample", "CLINICAL", "SAMPLE_ATTRIBUTES", described(samples))

    def matrix(values):
        frame = pd.DataFrame(values, columns=SAMPLES)
        return tsv(
            pd.concat(
                [pd.DataFrame({"Hugo_Symbol": ["TP53", "1-Mar"], "Entrez_Gene_Id": [7157, 64757]}), frame], axis=1
            )
        )

    linear = 2 ** matrix_frame(["a", "b"]).iloc[:, 1:].to_numpy() - 1
    add(
        "mrna_zscores",
        "MRNA_EXPRESSION",
        "Z-SCORE",
        matrix(np.zeros((2, 30))),
        stable_id="rna_seq_v2_mrna_median_Zscores",
    )
    add("rsem", "MRNA_EXPRESSION", "CONTINUOUS", matrix(linear), stable_id="rna_seq_v2_mrna")
    add("cna", "COPY_NUMBER_ALTERATION", "DISCRETE", matrix(np.tile([-2, -1.5, 0, 1, 2], (2, 6))), stable_id="gistic")
    arms = pd.DataFrame(
        [["13q_status", "13q", "13q status", *["Gain", "Loss", "Unchanged"] * 9, "NA", "NA", "Gain"]],
        columns=["ENTITY_STABLE_ID", "NAME", "DESCRIPTION", *SAMPLES],
    )
    add(
        "armlevel_cna",
        "GENERIC_ASSAY",
        "CATEGORICAL",
        tsv(arms),
        generic_assay_type="ARMLEVEL_CNA",
        stable_id="armlevel_cna",
    )
    calls = [("TP53", 0), ("TP53", 10), ("KRAS", 11), ("KRAS", 20), ("TTN", 21)]
    rows = (
        "".join(f"{gene}\t{SAMPLES[n]}\tMissense_Mutation\tp.A5V\n" for gene, n in calls)
        + "EGFR\tP00-M01\tMissense_Mutation\tp.L858R\n"
    )
    add(
        "mutations",
        "MUTATION_EXTENDED",
        "MAF",
        "#version 2.4\nHugo_Symbol\tTumor_Sample_Barcode\tVariant_Classification\tHGVSp_Short\n" + rows,
        stable_id="mutations",
    )
    add(
        "sv",
        "STRUCTURAL_VARIANT",
        "SV",
        "Sample_Id\tSite1_Hugo_Symbol\tSite2_Hugo_Symbol\nP03-T01\tEML4\tALK\nP04-T01\tEGFR\tEGFR\n",
        stable_id="structural_variants",
    )
    panels = pd.DataFrame(
        {
            "SAMPLE_ID": SAMPLES,
            "mutations": np.repeat(["SMALL", "LOST", "NA"], 10),
            "gistic": np.repeat(["SMALL", "NA", "NA"], 10),
        }
    )
    add("gene_panel_matrix", "GENE_PANEL_MATRIX", "GENE_PANEL_MATRIX", tsv(panels))
    files["data_gene_panel_small.txt"] = "stable_id: SMALL\ndescription: two genes\ngene_list:\tTP53\tEGFR\n"
    for name, listed in (("sequenced", SAMPLES[:28]), ("sv", SAMPLES[:12]), ("all", SAMPLES)):
        files[f"case_lists/cases_{name}.txt"] = (
            f"stable_id: lung_2020_{name}\ncase_list_ids: " + "\t".join(listed) + "\n"
        )
    return files | {"LICENSE": "ODbL", "data_timeline.txt": "PATIENT_ID\tSTART_DATE\tEVENT_TYPE\nP00\t0\tSTATUS\n"}


def geo_series(probes, *, with_values=True):
    """The last two samples are normal tissue. Some samples lack an age, so their later keys move up a line."""
    accessions, values = [f"GSM{n}" for n in range(100, 130)], matrix_frame(probes).set_index("gene")
    described = [
        [
            *[f"age: {40 + n}"] * (n > 2),
            f"os.event: {event}",
            f"os.delay (months): {months}",
            f"tissue: {'adjacent normal' if n > 27 else 'tumor'}",
            "",
        ]
        for n, (_, months, event) in enumerate(OUTCOME.to_numpy())
    ]
    lines = [
        ["!Series_title", "Colon: a study"],
        ["!Series_geo_accession", "GSE1234"],
        ["!Sample_title", *(f"Colon {name}" for name in PATIENTS)],
        ["!Sample_geo_accession", *accessions],
        *(["!Sample_characteristics_ch1", *(cells[line] for cells in described)] for line in range(4)),
        ["!Sample_platform_id", *["GPL570"] * 30],
    ]
    head = "".join("\t".join([name, *(f'"{cell}"' for cell in cells)]) + "\n" for name, *cells in lines)
    table = values.set_axis(accessions, axis=1)[: len(probes) * with_values].to_csv(
        sep="\t", index_label="ID_REF", quoting=2, lineterminator="\n"
    )
    return f"{head}!series_matrix_table_begin\n{table}!series_matrix_table_end\n", values


def geo_platform(genes):
    rows = "".join(f"{probe}\tthe 5' \"end\t{gene}\t\n" for probe, gene in genes.items())
    return (
        "^Annotation\n!Annotation_platform = GPL570\n#ID = ID\n!platform_table_begin\n"
        f"ID\tGene title\tGene symbol\tGene ID\n{rows}!platform_table_end\n"
    )


def gdc_cart(counts):
    """`counts` has a column for each tumour, and last one for a normal of the first patient."""
    files, sheet = {}, []
    for number, (patient, column) in enumerate(zip([*PATIENTS, PATIENTS[0]], counts.columns, strict=True)):
        name, normal = f"{number:04x}.rna_seq.augmented_star_gene_counts.tsv", number == 30
        rows = "".join(f"{gene}\tX\tprotein_coding\t{n}\t1\t2\t0.5\t0.5\t0.5\n" for gene, n in counts[column].items())
        files[f"id{number}/{name}"] = (
            "# gene-model: GENCODE v36\ngene_id\tgene_name\tgene_type\tunstranded\tstranded_first\tstranded_second"
            "\ttpm_unstranded\tfpkm_unstranded\tfpkm_uq_unstranded\n"
            + "".join(
                f"N_{what}\t\t\t9999999\t1\t1\t\t\t\n"
                for what in ("unmapped", "multimapping", "noFeature", "ambiguous")
            )
            + rows
        )
        sample = f"{patient}-{'00' if normal else '02'}"
        sheet.append(
            (
                f"id{number}",
                name,
                f"{patient}, {patient}",
                f"{sample}, {sample}x",
                *(("Normal", "Not Applicable") if normal else ("Tumor", "Primary")),
            )
        )
    sheet.append(("other", "x.maf.gz", "P00", "P00-02", "Tumor", "Primary"))
    dead, days = OUTCOME["OS_STATUS"] == 1, (OUTCOME["OS_MONTHS"] * 30).astype(int).astype(str)
    clinical = pd.DataFrame(
        {
            "cases.case_id": [f"uuid-{name}" for name in PATIENTS],
            "cases.submitter_id": PATIENTS,
            "demographic.days_to_death": days.where(dead, "'--"),
            "demographic.year_of_death": np.where(dead, "2011", "'--"),
            "demographic.vital_status": np.where(dead, "Dead", "Alive"),
            "diagnoses.age_at_diagnosis": np.arange(40, 70) * 365.25,
            "diagnoses.days_to_last_follow_up": days.where(~dead, "7"),
        }
    )
    treated = pd.concat([clinical.assign(**{"treatments.treatment_type": kind}) for kind in ("Drugs", "Rays")])
    columns = ["File ID", "File Name", "Case ID", "Sample ID", "Tissue Type", "Tumor Descriptor"]
    return files | {"MANIFEST.txt": "id\tfilename\n"}, tsv(pd.DataFrame(sheet, columns=columns)), tsv(treated)
