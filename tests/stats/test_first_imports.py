"""Threads that are the first to need SciPy, in a new process."""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
RACE = """
import sys, threading, time
from concurrent.futures import ThreadPoolExecutor
import numba, numpy as np, scipy
from core.stats.cox import cox_scan
from core.stats.outcome import Outcome

class PauseInsideLinalg:
    def find_spec(self, name, path=None, target=None):
        if name.startswith("scipy.linalg.") and not inside.is_set():
            inside.set()
            time.sleep(3)

inside = threading.Event()
sys.meta_path.insert(0, PauseInsideLinalg())
with ThreadPoolExecutor(2) as pool:
    special = pool.submit(lambda: scipy.special.ndtr(0))
    assert inside.wait(60)
    scan = pool.submit(cox_scan, np.sin(np.arange(40.0))[None], Outcome(np.arange(1, 41.0), np.ones(40, bool)))
    assert special.result() == 0.5 and scan.result()["n"][0] == 40
"""


def test_a_first_kernel_beside_a_first_use_of_scipy():
    done = subprocess.run([sys.executable, "-c", RACE], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_all_that_is_imported_late_is_loaded_before_threads_start():
    sources = [path for folder in ("core", "components", "pages") for path in (ROOT / folder).rglob("*.py")]
    named = re.compile(r"\b(?:from (sklearn[\w.]*) import|from (scipy[\w.]*) import|(scipy\.[a-z]+)\.)")
    used = {"".join(found) for path in sources for found in named.findall(path.read_text(encoding="utf-8"))}
    loading = "import sys; from core.libraries import *; load_scipy(); load_scikit_learn(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", loading], cwd=ROOT, capture_output=True, text=True, check=True)
    assert {"scipy.special", "scipy.optimize", "sklearn.cluster"} <= used <= set(loaded.stdout.split())
