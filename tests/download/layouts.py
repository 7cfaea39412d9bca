"""Cohort folders, rewritten as the pan-cancer files that the public sources serve."""

import re

import numpy as np
import pandas as pd

from tests.simulate import write_cohort

CDR = "/data/1b5f413e-a8d1-4d10-92eb-7c4ae739ed81"
MC3 = "/data/1c8cfe5f-e52d-41ba-94da-f15ea1337efc"
ARMS = "/data/4c35f34f-b0f3-4891-8794-4840dd748aad"
RPPA = "/data/fcbb373e-28d4-4818-92f3-601ede3da5e1"
MIRNA = "/data/1c6174d9-8ffb-466e-b5ee-07b204c15cf8"
IMMUNE = "/data/b3df502e-3594-46ef-9f94-d041a20a0b9a"
PURITY = "/data/4f277128-f793-4354-a13d-30cc7fe9f6b5"
METHYLATION = "/data/d82e2c44-89eb-43d9-b6d3-712732bf6a53"
EXPRESSION = "/download/EB%2B%2BAdjustPANCAN_IlluminaHiSeq_RNASeqV2.geneExp.xena.gz"
PROBES = "/download/probeMap%2FilluminaMethyl450_hg19_GPL16304_TCGAlegacy"
GISTIC = "/download/TCGA.{}.sampleMap%2FGistic2_CopyNumber_Gistic2_all_data_by_genes.gz"
CALLS = "/download/TCGA.{}.sampleMap%2FGistic2_CopyNumber_Gistic2_all_thresholded.by_genes.gz"
MC3_COLUMNS = [
    *("Hugo_Symbol", "Entrez_Gene_Id", "Center", "NCBI_Build", "Chromosome", "Start_Position", "End_Position"),
    *("Strand", "Variant_Classification", "Variant_Type", "Reference_Allele", "Tumor_Seq_Allele1"),
    *("Tumor_Seq_Allele2", "Tumor_Sample_Barcode", "Mutation_Status", "HGVSp", "HGVSp_Short", "Gene", "Consequence"),
    *(f"Annotation_{number}" for number in range(88)),
    *("STRAND", "FILTER", "COSMIC", "CENTERS", "CONTEXT", "DBVS", "NCALLERS"),
]
GZIP = {"method": "gzip", "compresslevel": 1}


def simulated_folders(root):
    """LUAD has every layer. LAML's tumours are of type 03 and it has no protein; GBM's miRNA is of normals only."""
    for seed, code in enumerate(("LUAD", "LAML", "GBM")):
        folder, random = (
            write_cohort(root / code, seed=seed, n_patients=60, n_genes=40, site=f"A{seed}"),
            np.random.default_rng(seed),
        )
        clinical = pd.read_csv(folder / "clinical.tsv", sep="\t").rename(columns={"patient": "bcr_patient_barcode"})
        clinical = clinical.assign(type=code, purity=random.random(60).round(2), Redaction=["Redacted", *[""] * 59])
        clinical.to_csv(folder / "clinical.tsv", sep="\t", index=False)
        patients, kind = clinical["bcr_patient_barcode"], "03" if code == "LAML" else "01"

        def write(name, features, values, samples=patients + f"-{kind}A-11R-A29S-07", folder=folder):
            pd.DataFrame(values.round(3), features, samples).to_csv(folder / f"{name}.tsv", sep="\t", index_label="id")

        expression = pd.read_csv(folder / "expression.tsv", sep="\t", index_col=0)
        write(
            "expression",
            expression.index,
            2 ** expression.to_numpy() - 1,
            expression.columns.str.replace("-01A", f"-{kind}A"),
        )
        write("copy_number", ["TP53", "MYC", "MARCH1"], random.normal(0, 0.7, (3, 60)))
        write("arms", ["1p", "13q"], random.integers(-1, 2, (2, 60)))
        mirna_samples = patients + ("-11A" if code == "GBM" else f"-{kind}A")
        write("mirna", ["hsa-let-7a-5p", "hsa-miR-21-5p"], random.gamma(2, 900, (2, 60)), mirna_samples)
        if code != "LAML":
            write("protein", ["X4EBP1_pS65", "HER2"], random.normal(size=(2, 60)))
        immune = pd.DataFrame(
            {"SampleID": patients.str.replace("-", ".") + f".{kind}A.11R.A29S.07", "CancerType": code}
        )
        fractions = {name: random.random(60).round(3) for name in ("B.cells.naive", "T.cells.CD8", "P.value")}
        immune.assign(**fractions).to_csv(folder / "immune.tsv", sep="\t", index=False)
    return sorted(root.iterdir())


def _read(folders, layer, **options):
    paths = {folder.name: next(folder.glob(f"{layer}.*"), None) for folder in folders}
    options = {"sep": "\t", "dtype": str, "keep_default_na": False, **options}
    return {code: pd.read_csv(path, **options) for code, path in paths.items() if path}


def _side_by_side(frames):
    return pd.concat([frame[~frame.index.duplicated()] for frame in frames], axis=1)


def _as_xena_has_it(frame, symbols):
    """Symbols, 15-character ids that may repeat, and log2(x + 1) to two decimals."""
    names = [re.sub(r"^\?\||\|.*", "", name) for name in frame.index]
    names = pd.Index([symbols.get(name.partition(".")[0]) if name.startswith("ENSG") else name for name in names])
    logs = np.log2(frame.clip(lower=0) + 1).round(2).set_axis(names).set_axis(frame.columns.str[:15], axis=1)
    return logs[names.notna() & ~names.duplicated()]


def write_sources(folders, root, symbols):
    """The files by their paths on a mirror. `root / "plain"` gets each cohort's folder with the same values."""
    files, plain = {}, {folder.name: root / "plain" / folder.name for folder in folders}

    def target(path):
        files[path] = root / str(len(files))
        return files[path]

    for folder in folders:
        plain[folder.name].mkdir(parents=True)
        for path in folder.iterdir():
            if not path.name.startswith(("expression", "methylation")):
                (plain[folder.name] / path.name).symlink_to(path)

    clinical = pd.concat(_read(folders, "clinical").values(), join="inner", ignore_index=True)
    purity = pd.DataFrame({"array": clinical["bcr_patient_barcode"] + "-01", "purity": clinical.pop("purity")})
    purity.insert(1, "sample", purity["array"] + "A-11D-A29H-01")
    recurrences = purity[::5].assign(array=lambda rows: rows["array"].str[:-1] + "2", purity=0.01)
    pd.concat([recurrences, purity]).assign(ploidy=2).to_csv(target(PURITY), sep="\t", index=False)
    cdr = clinical.drop(columns="subtype", errors="ignore").set_axis(clinical.index + 1)
    times = [name for name in cdr if re.fullmatch(r"(OS|DSS|DFI|PFI)(\.time)?", name)]
    cdr[times] = cdr[times].apply(pd.to_numeric, errors="coerce").astype(object).where(cdr[times] != "", "#N/A")
    with target(CDR).open("wb") as file, pd.ExcelWriter(file, engine="openpyxl") as book:
        cdr.to_excel(book, sheet_name="TCGA-CDR")
        cdr.head().to_excel(book, sheet_name="ExtraEndpoints")

    numeric = {"index_col": 0, "dtype": None, "keep_default_na": True}
    expression = {
        code: _as_xena_has_it(frame, symbols) for code, frame in _read(folders, "expression", **numeric).items()
    }
    for code, frame in expression.items():
        frame.to_csv(plain[code] / "expression.tsv", sep="\t", index_label="gene")
    _side_by_side(expression.values()).to_csv(
        target(EXPRESSION), sep="\t", index_label="sample", na_rep="NA", compression=GZIP
    )

    for folder in folders:
        for code, frame in _read([folder], "copy_number", **numeric).items():
            frame.to_csv(target(GISTIC.format(code)), sep="\t", index_label="Gene Symbol", compression=GZIP)
            calls = (np.sign(frame) * ((frame.abs() > 0.3) * 1 + (frame.abs() > 1))).astype("Int8")
            calls.to_csv(target(CALLS.format(code)), sep="\t", index_label="Sample", compression=GZIP)

    calls = [frame.rename(columns={"Protein_Change": "HGVSp_Short"}) for frame in _read(folders, "mutations").values()]
    mc3 = target(MC3)
    for number, frame in enumerate(calls):
        frame = frame.assign(FILTER=frame.get("FILTER", "PASS")).reindex(columns=MC3_COLUMNS, fill_value=".")
        frame.to_csv(mc3, sep="\t", index=False, header=not number, mode="a", compression=GZIP)

    def by_sample(layer, id_heading, type_heading):
        frames = _read(folders, layer, index_col=0)
        rows = pd.concat([frame.T.assign(**{type_heading: code}) for code, frame in frames.items()])
        return rows[[type_heading, *rows.columns.drop(type_heading)]].rename_axis(id_heading)

    arms = by_sample("arms", "Sample", "Type").rename(columns={f"{n}q": f"{n} ({n}q)" for n in (13, 14, 15, 21, 22)})
    arms.insert(1, "Aneuploidy Score", arms.isin(["1", "-1"]).sum(axis=1))
    arms.to_csv(target(ARMS), sep="\t", lineterminator="\r")
    by_sample("protein", "SampleID", "TumorType").to_csv(target(RPPA), sep="\t", na_rep="NA")
    mirna = _side_by_side(_read(folders, "mirna", index_col=0).values())
    pd.concat([pd.Series("Corrected", mirna.index, name="Correction"), mirna], axis=1).to_csv(
        target(MIRNA), index_label="Genes", na_rep="NA"
    )
    pd.concat(_read(folders, "immune").values()).to_csv(target(IMMUNE), sep="\t", index=False)
    return files


def assert_same_cohort(downloaded, imported):
    pd.testing.assert_frame_equal(downloaded.follow_up, imported.follow_up)
    standard = [name for name in ("age", "sex", "stage", "grade", "purity") if name in imported.covariates]
    pd.testing.assert_frame_equal(downloaded.covariates[standard], imported.covariates[standard])
    for field in ("title", "cancer", "time_origin", "default_endpoint", "endpoints", "layers"):
        assert getattr(downloaded.manifest, field) == getattr(imported.manifest, field), (imported.name, field)
    for name in imported.manifest.layers:
        ours, theirs = downloaded.layer(name), imported.layer(name)
        assert ours.features.equals(theirs.features) and ours.patients.equals(theirs.patients), (imported.name, name)
        assert np.array_equal(ours.values, theirs.values, equal_nan=True), (imported.name, name)
        assert name == "mutations" or np.array_equal(ours.normals, theirs.normals, equal_nan=True), (
            imported.name,
            name,
        )
