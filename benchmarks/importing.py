"""Reading and importing large files, beside pandas: `python -m benchmarks.importing [--tcga]`."""

import argparse
import gzip
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from core.atlas.genes import gene_table
from core.atlas.reference import tcga_cancers
from precompute.ingest.cells import to_numbers
from precompute.ingest.table import read_table
from tests.browser.driving import command
from tests.download import layouts
from tests.download.server import serving_files

RANDOM = np.random.default_rng(0)
PLAIN = pyarrow.csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
CLASSES = ["Missense_Mutation"] * 11 + ["Silent"] * 4 + ["3'UTR", "Intron", "Nonsense_Mutation", "Frame_Shift_Del"]


def symbols(n_genes: int) -> list[str]:
    genes = sorted(gene_table().genes.values(), key=lambda gene: not gene.coding)
    return [gene.symbol for gene in genes[:n_genes]]


def write_blocks(path: Path, header: list[str], n_rows: int, block: Callable[[int, int], list[object]]) -> Path:
    step = max(1, 5_000_000 // len(header))
    with gzip.open(path, "wb", 1) if path.suffix == ".gz" else path.open("wb") as file:
        file.write(("\t".join(header) + "\n").encode())
        for start in range(0, n_rows, step):
            columns = block(start, min(step, n_rows - start))
            pyarrow.csv.write_csv(pa.table(columns, list(map(str, range(len(header))))), file, PLAIN)
    return path


def write_matrix(path: Path, names: list[str], samples: list[str], draw: Callable[..., np.ndarray]) -> Path:
    return write_blocks(
        path, ["gene", *samples], len(names), lambda at, n: [names[at : at + n], *draw((len(samples), n))]
    )


def counts(shape: tuple[int, int]) -> np.ndarray:
    return RANDOM.poisson(RANDOM.lognormal(5, 2, shape[1]) * RANDOM.lognormal(0, 0.3, (shape[0], 1)))


def logs(shape: tuple[int, int]) -> np.ndarray:
    return RANDOM.gamma(6, 1.2, shape).clip(max=20).round(2)


def write_maf(path: Path, n_rows: int, samples: list[str]) -> Path:
    """With the 114 columns of MC3."""
    genes = np.array(symbols(19_000))

    def block(_: int, n: int) -> list[object]:
        bases = [RANDOM.choice(list("ACGT"), n) for _ in range(2)]
        filled = {
            "Hugo_Symbol": RANDOM.choice(genes, n),
            "Chromosome": pa.repeat("1", n),
            "Start_Position": RANDOM.integers(1, 2e8, n),
            "Variant_Classification": RANDOM.choice(CLASSES, n),
            "Reference_Allele": bases[0],
            "Tumor_Seq_Allele2": bases[1],
            "Tumor_Sample_Barcode": RANDOM.choice(samples, n),
            "HGVSp_Short": [f"p.A{residue}{'VTGSPDE'[residue % 7]}" for residue in RANDOM.integers(1, 9000, n)],
            "FILTER": RANDOM.choice(["PASS"] * 8 + ["wga", "oxog"], n),
            "CONTEXT": np.char.add(np.char.add(RANDOM.choice(["ACGTA", "TTGAC"], n), bases[0]), "GGTCA"),
        }
        other = [pa.repeat(text, n) for text in (".", "ENST00000269305.4")]
        return [
            filled.get(name, other[place % 3 == 2 and place > 18]) for place, name in enumerate(layouts.MC3_COLUMNS)
        ]

    return write_blocks(path, layouts.MC3_COLUMNS, n_rows, block)


def clinical(n_patients: int) -> pd.DataFrame:
    patients = [f"TCGA-{number // 1000:02d}-{number % 1000:04d}" for number in range(n_patients)]
    follow_up = {"OS": RANDOM.integers(0, 2, n_patients), "OS.time": RANDOM.integers(1, 4000, n_patients)}
    return pd.DataFrame({"bcr_patient_barcode": patients, "age": RANDOM.integers(30, 90, n_patients), **follow_up})


def cohort_folder(root: Path, name: str, n_patients: int) -> tuple[Path, list[str]]:
    (folder := root / name).mkdir()
    (table := clinical(n_patients)).to_csv(folder / "clinical.tsv", sep="\t", index=False)
    return folder, [f"{patient}-01A" for patient in table["bcr_patient_barcode"]]


def best_seconds(work: Callable[[], object]) -> float:
    def once() -> float:
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    return min(once() for _ in range(3))


def run(title: str, root: Path, *arguments: object) -> None:
    """A small process starts the command: a child's peak memory begins at its parent's."""
    invocation, started = command(root / "home", *arguments), time.perf_counter()
    starter = "import resource as r,subprocess as s,sys;s.run(sys.argv[1:],check=True);print(r.getrusage(-1).ru_maxrss)"
    done = subprocess.run(
        [sys.executable, "-c", starter, *invocation["args"]], env=invocation["env"], capture_output=True, text=True
    )
    assert not done.returncode, done.stderr
    print(f"| {title} | {time.perf_counter() - started:.1f} s, {int(done.stdout) / 1e6:.1f} GB |", flush=True)


def read_numbers(path: Path) -> None:
    table = read_table(path, numeric=True)
    to_numbers(table, range(1, len(table.header)))


def files(root: Path) -> None:
    for n_patients, draw in ((1100, counts), (1100, logs), (110, logs), (11_000, logs)):
        folder, samples = cohort_folder(root, f"{draw.__name__}{n_patients}", n_patients)
        path = write_matrix(folder / "expression.tsv", symbols(20_000), samples, draw)
        title = f"20,000 × {n_patients:,} {draw.__name__} ({path.stat().st_size / 1e6:.0f} MB)"
        if n_patients == 1100:
            ours, theirs = (
                best_seconds(lambda read=read, path=path: read(path))
                for read in (read_numbers, lambda file: pd.read_csv(file, sep="\t"))
            )
            print(f"| Read {title} | {ours:.2f} s; pandas.read_csv {theirs:.2f} s: {ours / theirs:.2f} of its time |")
        run(f"Import {title}", root, "import", folder)
    for n_rows in (300_000, 3_000_000):
        folder, samples = cohort_folder(root, f"maf{n_rows}", n_rows // 300)
        path = write_maf(folder / "mutations.maf", n_rows, samples)
        run(f"Import a MAF of {n_rows:,} rows ({path.stat().st_size / 1e6:.0f} MB)", root, "import", folder)


def tcga(root: Path) -> None:
    """Simulated files with the real ones' rows and columns. BRCA has a tenth of the patients."""
    codes = [*["BRCA"] * 3, *tcga_cancers()]
    table = clinical(11_069).assign(type=[codes[number % len(codes)] for number in range(11_069)])
    samples = [f"{patient}-01" for patient in table["bcr_patient_barcode"]]
    table.to_excel(root / "cdr.xlsx")
    served = {
        layouts.CDR: root / "cdr.xlsx",
        layouts.EXPRESSION: write_matrix(root / "expression.gz", symbols(20_531), samples, logs),
        layouts.MC3: write_maf(root / "mc3.gz", 3_600_000, samples),
    }
    mirna = pd.DataFrame(2 ** logs((743, len(samples))), columns=samples).round(2).rename("hsa-miR-{}".format)
    served[layouts.MIRNA] = mirna.assign(Correction="Corrected").to_csv(index_label="Genes").encode()
    by_sample = {
        layouts.RPPA: ["TumorType", *(f"Antibody{number}" for number in range(198))],
        layouts.ARMS: [f"{number}{arm}" for number in range(1, 21) for arm in "pq"],
        layouts.IMMUNE: ["B.cells.naive", *(f"Cells{number}" for number in range(21))],
        layouts.PURITY: ["purity"],
    }
    for path, columns in by_sample.items():
        frame = pd.DataFrame(RANDOM.random((len(samples), len(columns))).round(3), samples, columns)
        served[path] = frame.to_csv(sep="\t", index_label="array").encode()
    for code, rows in table.groupby("type"):
        for path, digits in ((layouts.GISTIC, 3), (layouts.CALLS, 0)):
            served[path.format(code)] = write_matrix(
                root / f"{code}{digits}.gz",
                symbols(24_776),
                [samples[row] for row in rows.index],
                lambda shape, digits=digits: RANDOM.normal(0, 0.6, shape).clip(-2, 2).round(digits),
            )
    os.environ["no_proxy"] = "127.0.0.1"
    with serving_files(served) as mirror:
        run(
            "Download and import 33 cohorts at TCGA's size, from a local mirror",
            root,
            "download",
            "--mirror",
            mirror.address,
        )
    print(f"| On the disk | {sum(path.stat().st_size for path in (root / 'home').rglob('*')) / 1e9:.1f} GB |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--tcga", action="store_true", help="Time a whole download instead.")
    with tempfile.TemporaryDirectory() as scratch:
        (tcga if parser.parse_args().tcga else files)(Path(scratch))
