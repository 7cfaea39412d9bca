"""Prognostic modules within subgroups of patients (Santhanam et al. 2023), with one q over all the subgroups."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from core.methods import pcm
from core.stats.arrays import Ints
from core.stats.multiplicity import permutation_q
from core.stats.outcome import MIN_EVENTS, Outcome
from core.stats.parallel import Progress, part, silent

LEVELS = (0.05, 0.1, 0.2)
MIN_GROUP = 10
# Two groups of ten in a training part of two thirds.
MIN_PATIENTS = 30


def is_testable(outcome: Outcome) -> bool:
    return len(outcome) >= MIN_PATIENTS and outcome.n_events >= MIN_EVENTS


def find_in_subgroups(
    scores: pcm.FoldedScores,
    subgroups: Mapping[str, tuple[Ints, Outcome]],
    *,
    n_shuffles: int = pcm.N_SHUFFLES,
    progress: Progress = silent,
) -> pd.DataFrame:
    """A row for each subgroup and set (`number`) that meet the paper's criteria. A subgroup is columns of `scores`.

    `q_in_subgroup` counts the sets; `q` counts the subgroups as well, or on noise one in ten would have a list.
    """
    tables, searches = [], []
    for place, (name, (columns, outcome)) in enumerate(subgroups.items()):
        procedure = pcm.Procedure.for_survival(outcome)
        procedure = replace(
            procedure, sizes=procedure.sizes or [MIN_GROUP], levels=LEVELS, min_group=MIN_GROUP, confirm=None
        )
        step = part(progress, place / len(subgroups), (place + 1) / len(subgroups))
        searches.append(pcm.search(scores.among(columns), procedure, procedure.critical_values(), n_shuffles, step))
        table = searches[-1].table("log_rank_chi2", "prognostic").rename(columns={"q": "q_in_subgroup"})
        tables.append(table[table.pop("published_criteria")].reset_index(names="number").assign(subgroup=name))
    table = pd.concat(tables, ignore_index=True)
    shuffled = [np.concatenate(runs) for runs in zip(*(search.shuffled for search in searches), strict=True)]
    q = np.maximum(permutation_q([table["log_rank_chi2"].to_numpy(), *shuffled]), table["q_in_subgroup"])
    return table.assign(q=q, prognostic=q <= pcm.MAX_Q)
