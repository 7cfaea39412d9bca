"""Numbers as a paper prints them."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd

DASH = "–"


def number(value: Any, digits: int = 2) -> str:
    return DASH if pd.isna(value) else f"{value:.{digits}f}"


def count(value: Any) -> str:
    return DASH if pd.isna(value) else f"{int(value):,}"


def percent(share: Any) -> str:
    """Never rounded to none or all."""
    if pd.isna(share):
        return DASH
    return "<0.1%" if 0 < share < 0.0005 else ">99.9%" if 0.9995 <= share < 1 else f"{share:.1%}"


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def probability(p: Any) -> str:
    """Two significant digits, and more where rounding would put a value on a threshold that it misses."""
    if pd.isna(p):
        return DASH
    if p < 0.0001:
        return "<1e-300" if p < 1e-300 else f"{p:.1e}".replace("e-0", "e-")
    digits = next((n for n in (2, 3, 4) if float(f"{p:.{n}g}") not in (0.01, 0.05, 0.1)), 2)
    return f"{p:#.{digits}g}"


def _ratio(value: float) -> str:
    return f"{value:.{max(2 if value < 100 else 0, 1 - math.floor(math.log10(value)))}f}"


def ratio(hr: Any, low: Any, high: Any, *, level: str = "") -> str:
    """A hazard ratio with its interval, or the one limit that exists."""
    if pd.isna(hr):
        return f"at most {_ratio(high)}" if pd.notna(high) else f"at least {_ratio(low)}" if pd.notna(low) else DASH
    limits = (DASH if pd.isna(limit) else _ratio(limit) for limit in (low, high))
    return f"{_ratio(hr)} ({level}{'–'.join(limits)})"


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def few(names: Sequence[str], noun: str, limit: int = 4) -> str:
    """The names, or how many there are."""
    return listed(names) if len(names) <= limit else counted(len(names), noun)


def adjustment_words(adjusted_for: str) -> str:
    return f"adjusted for {listed(adjusted_for.replace('_', ' ').split(','))}" if adjusted_for else "not adjusted"
