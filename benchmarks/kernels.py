"""The kernels beside their peers, in one run: `python -m benchmarks.kernels`. Needs Rscript and gseapy.

A slow peer does a sample of the work, and its time is scaled up to the whole.
"""

import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import gseapy
import numpy as np
import pandas as pd
from lifelines import CoxPHFitter

from core.atlas.gene_sets import gene_sets
from core.atlas.store import Store
from core.methods import cges, mps
from core.methods.set_index import SetIndex, standardise
from core.stats.arrays import Floats
from core.stats.cox import cox_scan
from core.stats.outcome import Outcome
from core.stats.parallel import n_threads
from tests.simulate import correlated_expression, survival

N_GENES, N_PATIENTS = 20_000, 500


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The median of the repeats; with several, after one run that loads the compiled code."""
    times = []
    for _ in range(repeats + (repeats > 1)):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return float(np.median(times[-repeats:]))


def report(work: str, ours: float, peer: str, theirs: float, target: int) -> None:
    print(f"| {work} | {ours:.3g} s | {peer} | {theirs:.3g} s | {theirs / ours:,.0f}× | {target:,}× |", flush=True)


def run_r(task: str, genes: Floats, outcome: Outcome, n_permutations: int = 0) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        genes.tofile(Path(folder) / "genes.bin")
        pd.DataFrame({"time": outcome.time, "event": outcome.event.astype(int)}).to_csv(Path(folder) / "outcome.csv")
        command = ["Rscript", Path(__file__).with_name("peers.R"), task, folder, str(len(genes)), str(n_permutations)]
        elapsed, result = subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()
    return float(elapsed), float(result)


def cox(z: Floats, outcome: Outcome) -> None:
    work, ours = "Cox, 20,000 genes × 500 patients", seconds(lambda: cox_scan(z, outcome), 5)
    theirs, first_z = run_r("cox", z, outcome)
    assert np.isclose(first_z, cox_scan(z[:1], outcome)["z"][0], rtol=1e-6)
    report(work, ours, "R `coxph.fit`, all genes", theirs, 10)
    frames = [pd.DataFrame({"time": outcome.time, "event": outcome.event, "gene": gene}) for gene in z[:200]]
    sample = seconds(lambda: [CoxPHFitter().fit(frame, "time", "event") for frame in frames])
    report(work, ours, "lifelines, 200 genes scaled up", sample * N_GENES / len(frames), 1000)


def module_scores(expression: Floats) -> None:
    with tempfile.TemporaryDirectory() as home:
        catalogue = gene_sets(Store(Path(home)))
    genes = catalogue.genes[np.sort(np.argsort(-np.bincount(catalogue.index.members))[:N_GENES])]
    sets = catalogue.among(genes)
    sets = sets.subset(sets.sizes >= mps.MIN_SET_SIZE)
    ours = seconds(lambda: mps.module_scores(standardise(expression), sets, mps.null_for(sets.sizes, N_GENES)), 3)

    frame = pd.DataFrame(expression, index=genes, columns=[f"P{number}" for number in range(N_PATIENTS)])

    def ssgsea(every: int) -> tuple[int, float]:
        named = {f"S{number}": list(genes[sets[number]]) for number in range(0, len(sets), every)}
        options = {"min_size": 1, "max_size": N_GENES, "threads": n_threads(), "no_plot": True, "outdir": None}
        return len(named), seconds(lambda: gseapy.ssgsea(frame, named, **options))

    # Two sizes, so that the peer's fixed cost of ranking is not scaled up with the sets.
    (few, short), (many, long) = ssgsea(320), ssgsea(16)
    theirs = long + (long - short) / (many - few) * (len(sets) - many)
    report(f"MPS, {len(sets):,} sets × 500 patients", ours, f"gseapy ssGSEA, {many:,} sets scaled up", theirs, 100)


def composite_score(z: Floats, outcome: Outcome) -> None:
    genes, sets = np.ascontiguousarray(z[: 8 * 50 : 8]), SetIndex.of([np.arange(50)])
    result = cges.permutation_test(cges.Study.of(genes, outcome), sets).iloc[0]
    ours = seconds(lambda: cges.permutation_test(cges.Study.of(genes, outcome), sets), 9)
    sample, chi2 = run_r("cges", genes, outcome, 100)
    assert result["permutations"] == 1000 and np.isclose(chi2, result["chi2"], rtol=1e-6)
    report("CGES, 1,000 permutations of 50 genes", ours, "R `coxph` and `survdiff`, 100 scaled up", 10 * sample, 500)


def main() -> None:
    random = np.random.default_rng(0)
    expression, factors = correlated_expression(random, N_GENES, N_PATIENTS)
    z, outcome = standardise(expression), survival(random, 0.8 * factors[0] - 0.8, rounding=1)
    print(f"{n_threads()} threads; {outcome.n_events} events\n")
    print("| Work | Prognomap | Peer | Peer's time | Ratio | Target |\n|---|--:|---|--:|--:|--:|")
    cox(z, outcome)
    module_scores(expression)
    composite_score(z, outcome)


if __name__ == "__main__":
    main()
