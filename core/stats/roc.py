"""Receiver operating characteristics of a score for a yes-or-no outcome."""

import numpy as np

from core.stats.arrays import Bools, Floats


def roc_curve(scores: Floats, positive: Bools) -> tuple[Floats, Floats]:
    """The false and true positive rates at each distinct score, from (0, 0)."""
    levels, slot = np.unique(-scores, return_inverse=True)
    false, true = (
        np.append(0, np.bincount(slot[kind], minlength=len(levels)).cumsum()) for kind in (~positive, positive)
    )
    return false / false[-1], true / true[-1]


def area(scores: Floats, positive: Bools) -> float:
    false, true = roc_curve(scores, positive)
    return float(np.trapezoid(true, false))
