"""The product as its users meet it: `python -m benchmarks.product`. Needs Chromium, and Linux or macOS.

With PROGNOMAP_TEST_DATA set, it goes on from the starter to the full PAAD, LUAD and BRCA.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from urllib.request import Request, urlopen

import numpy as np

from core.atlas.gene_sets import gene_sets
from core.atlas.store import Store
from core.atlas.subgroups import subgroups
from pages.routing import locate
from tests.browser.driving import chromium, command, figure_in, search_for, serving, visit

OUTPUTS = (
    ("controls", "children"),
    ("body", "children"),
    ("progress", "children"),
    ("awaited", "data"),
    ("poll", "max_intervals"),
)
N_VIEWS = 60


def report(what: str, figure: str) -> None:
    print(f"| {what} | {figure} |", flush=True)


def run(what: str, home: Path, *arguments: object) -> None:
    started = time.perf_counter()
    process = subprocess.Popen(**command(home, *arguments), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    gigabytes = usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    report(what, f"{time.perf_counter() - started:.1f} s, {gigabytes:.1f} GB")


def start(what: str, home: Path, compiled: Path) -> None:
    with chromium() as browser:
        page, started = browser.new_page(), time.perf_counter()
        with serving(home, env={"NUMBA_CACHE_DIR": str(compiled)}) as site:
            urlopen(site).read()
            answering = time.perf_counter() - started
            visit(page, f"{site}/gene/MKI67")
            figure_in(page, "curves")
            report(
                what, f"serving after {answering:.1f} s, gene page drawn after {time.perf_counter() - started:.1f} s"
            )


def draw_panel(site: str, panel: str, path: str, params: dict[str, str]) -> float:
    """Ask for a panel as the browser does after a click."""

    def part(role: str, prop: str) -> dict[str, object]:
        return {"id": {"panel": panel, "role": role}, "property": prop}

    patterns = (
        json.dumps({"panel": ["MATCH"], "role": role}, separators=(",", ":")) + f".{prop}" for role, prop in OUTPUTS
    )
    payload = {
        "output": f"..{'...'.join(patterns)}..",
        "outputs": [part(*output) for output in OUTPUTS],
        "inputs": [{**part("view", "data"), "value": {"path": path, "params": params}}, part("poll", "n_intervals")],
        "state": [part("awaited", "data")],
        "changedPropIds": [],
    }
    request = Request(
        f"{site}/_dash-update-component", json.dumps(payload).encode(), {"Content-Type": "application/json"}
    )
    started = time.perf_counter()
    assert b"could not be drawn" not in urlopen(request).read(), (panel, path, params)
    return time.perf_counter() - started


def random_views(store: Store) -> Iterator[tuple[str, dict[str, str]]]:
    random, cohorts = np.random.default_rng(), [c for c in store.cohorts() if "expression" in c.manifest.layers]
    for _ in range(N_VIEWS):
        cohort = cohorts[random.integers(len(cohorts))]
        choices = {
            "cohort": [cohort.name],
            "layer": list(cohort.manifest.layers),
            "adjust": ["", "age,stage"],
            "cutoff": ["", "", "tertiles", "best"],
            "subgroup": ["", *list(subgroups(cohort))[:2]],
            "years": ["", "5"],
            "by": ["everyone", *cohort.covariates],
            "genes_find": ["", "kr"],
            "pcm_find": ["", "cell"],
            "cges_sort": ["", "-hr"],
        }
        params = {name: str(random.choice(options)) for name, options in choices.items()}
        yield f"/gene/{random.choice(cohort.layer('expression').features['gene'])}", params
        yield f"/cancer/{cohort.name}", {**params, "adjust": ""}
        yield f"/gene-set/{random.choice(gene_sets(store).table['set'])}", {**params, "adjust": ""}


def browse(what: str, home: Path) -> None:
    views, times, drawing = list(random_views(Store(home))), defaultdict(list), defaultdict(list)
    with serving(home) as site, chromium() as browser:
        visit(page := browser.new_page(), site)
        search_for(page, "TP53")
        figure_in(page, "curves")
        for path, params in views:
            for panel in locate(path)[0].panels:
                times[panel.name].append(draw_panel(site, panel.name, path, params))
        for path, _ in views[:15]:
            started = time.perf_counter()
            visit(page, site + path)
            drawing[path.split("/")[1]].append(time.perf_counter() - started)
    everything, slowest = (
        np.concatenate(list(times.values())),
        max(times, key=lambda name: np.quantile(times[name], 0.95)),
    )
    report(
        f"A click or control, server side, {what} ({len(everything):,} panels)",
        f"median {1000 * np.median(everything):.0f} ms, 95th percentile {1000 * np.quantile(everything, 0.95):.0f} ms; "
        f"slowest panel ({slowest}) {1000 * np.quantile(times[slowest], 0.95):.0f} ms",
    )
    report(
        f"A whole page loaded and drawn in Chromium, {what}",
        ", ".join(f"{k} {np.median(v):.1f} s" for k, v in drawing.items()),
    )


def main() -> None:
    print("| Work | Measured |\n|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        home, compiled = Path(folder) / "home", Path(folder) / "compiled"
        start("First start, with nothing compiled", home, compiled)
        run("The rest of the starter's precompute", home, "precompute")
        start("A later start", home, compiled)
        run("`prognomap gene MKI67`", home, "gene", "MKI67")
        browse("starter", home)
        if data := os.environ.get("PROGNOMAP_TEST_DATA"):
            paad, luad, brca = (Path(data) / "data" / "tcga" / name for name in ("PAAD", "LUAD", "BRCA"))
            run("Import LUAD", home, "import", luad)
            run(
                "`genes`, `mps`, `pcm` and `cges` for LUAD",
                home,
                "precompute",
                "LUAD",
                "--stages",
                "genes,mps,pcm,cges",
            )
            run("`modules` for LUAD", home, "precompute", "LUAD", "--stages", "modules")
            run("Import PAAD and BRCA", home, "import", paad, brca)
            run("Every stage for PAAD and BRCA", home, "precompute")
            run("A precompute with nothing changed", home, "precompute")
            browse("with the full PAAD, LUAD and BRCA", home)


if __name__ == "__main__":
    main()
