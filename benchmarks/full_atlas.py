"""Stores at full size: `python -m benchmarks.full_atlas FOLDER`. Needs PROGNOMAP_TEST_DATA.

`FOLDER/atlas` gets every real cohort. Where one has no expression, it is drawn with a real cohort's gene means and
covariance, and tied to survival through proliferation. Its promoters and 3′ UTRs are random, with a motif planted
in each of a few hallmark sets. `FOLDER/patients-N` gets one cohort of N simulated patients.
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from core.atlas.cohort import Layer
from core.atlas.store import Store
from core.stats.arrays import Floats, Numbers
from precompute.ingest.fasta import add_sequences
from precompute.ingest.importer import import_files, import_folder
from tests.motifs.simulate import plant, random_sequences
from tests.motifs.stores import write_fasta
from tests.simulate import hallmarks

DONORS = ("LUAD", "BRCA")
SIZES = (1000, 10_000)
TIE_TO_SURVIVAL = 0.25
NORMALS_PER_TUMOUR = 0.08
SEQUENCE_LENGTH = 1000
PLANTED = {
    "promoters": {"HALLMARK_E2F_TARGETS": "TTTSGCGC", "HALLMARK_INTERFERON_GAMMA_RESPONSE": "GAAASYGAAA"},
    "utr3": {"HALLMARK_EPITHELIAL_MESENCHYMAL_TRANSITION": "TGGTGCTA"},
}


def draw_like(values: Numbers, n_samples: int, random: np.random.Generator) -> Floats:
    """Genes × samples. A tenth of each gene's variance is its own, so that any number of samples has full rank."""
    mean, sd = values.mean(axis=1, keepdims=True), values.std(axis=1, keepdims=True)
    mixing = random.standard_normal((values.shape[1], n_samples), np.float32) / values.shape[1] ** 0.5
    drawn = 0.9**0.5 * (values - mean).astype(np.float32) @ mixing
    drawn += 0.1**0.5 * sd * random.standard_normal(drawn.shape, np.float32)
    return np.maximum(drawn + mean, 0, dtype=np.float32)


def write_expression(folder: Path, clinical: pd.DataFrame, donor: Layer, random: np.random.Generator) -> None:
    patients = clinical.iloc[:, 0]
    tumours = draw_like(donor.values, len(patients), random)
    days = pd.to_numeric(clinical["OS.time"], errors="coerce").rank(pct=True).fillna(0.5)
    risk = (pd.to_numeric(clinical["OS"], errors="coerce").fillna(0) + np.log(1.001 - days)).to_numpy()
    noisy = TIE_TO_SURVIVAL * risk / risk.std() + random.standard_normal(len(risk))
    order = np.argsort(tumours[donor.row_of("MKI67")])[np.argsort(np.argsort(noisy))]
    n_normals = int(NORMALS_PER_TUMOUR * len(patients))
    values = np.hstack([tumours[:, order], draw_like(donor.normals, n_normals, random)]).round(2)
    tumour_code = "-03A" if folder.name == "LAML" else "-01A"
    names = ["gene", *(patients + tumour_code), *(patients[:n_normals] + "-11A")]
    table = pa.table([donor.features["feature"], *np.ascontiguousarray(values.T)], names=names)
    csv.write_csv(table, folder / "expression.csv")
    (folder / "cohort.toml").write_text('[units]\nexpression = "log2"\n')


def build_atlas(store: Store, data: Path, scratch: Path) -> None:
    folders = sorted((data / "tcga").iterdir())
    for folder in folders:
        if any(folder.glob("expression.*")) and not store.find(folder.name):
            import_folder(store, folder)
    import_files(store, [data / "external" / "GLIOMA_Freije"], settings={"time_unit": "months"}, replace=True)
    for number, source in enumerate(folder for folder in folders if not store.find(folder.name)):
        (folder := scratch / source.name).mkdir()
        for path in source.iterdir():
            (folder / path.name).symlink_to(path)
        clinical = pd.read_csv(source / "clinical.tsv", sep="\t", dtype=str)
        donor = store.cohort(DONORS[number % len(DONORS)]).layer("expression")
        write_expression(folder, clinical, donor, np.random.default_rng(number))
        import_folder(store, folder)
        (folder / "expression.csv").unlink()


def add_random_sequences(store: Store, scratch: Path) -> None:
    genes = store.cohort("BRCA").layer("expression").features["feature"].to_numpy()
    random = np.random.default_rng(0)
    for region, motifs in PLANTED.items():
        sequences = random_sequences(random, len(genes), SEQUENCE_LENGTH)
        for name, letters in motifs.items():
            chances = 0.8 * np.isin(genes, hallmarks()[name])
            plant(random, sequences, chances, letters, both_strands=region == "promoters")
        file = write_fasta(scratch / f"{region}.fa", dict(zip(genes, sequences, strict=True)))
        add_sequences(store, file, region, replace=True)


def build_large(store: Store, donor: Layer, data: Path, n_patients: int, scratch: Path) -> None:
    random = np.random.default_rng(n_patients)
    clinical = pd.read_csv(data / "tcga" / "LUAD" / "clinical.tsv", sep="\t", dtype=str)
    clinical = clinical.sample(n_patients, replace=True, random_state=random).reset_index(drop=True)
    clinical.iloc[:, 0] = [f"TCGA-ZZ-{number:04}" for number in range(n_patients)]
    for column in clinical.columns[clinical.columns.str.endswith(".time")]:
        days = pd.to_numeric(clinical[column], errors="coerce")
        clinical[column] = (days * (1 + np.arange(n_patients) % 97 / 500)).round()
    (folder := scratch / f"N{n_patients}").mkdir()
    clinical.to_csv(folder / "clinical.csv", index=False)
    write_expression(folder, clinical, donor, random)
    import_folder(store, folder)


def build(root: Path) -> None:
    data, atlas = Path(os.environ["PROGNOMAP_TEST_DATA"]).resolve() / "data", Store(root.resolve() / "atlas")
    with tempfile.TemporaryDirectory() as scratch:
        build_atlas(atlas, data, Path(scratch))
        add_random_sequences(atlas, Path(scratch))
        for n_patients in SIZES:
            donor = atlas.cohort("BRCA").layer("expression")
            build_large(Store(root.resolve() / f"patients-{n_patients}"), donor, data, n_patients, Path(scratch))


if __name__ == "__main__":
    build(Path(sys.argv[1]))
