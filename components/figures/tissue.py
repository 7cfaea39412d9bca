"""Box plots: tumours beside normal tissue, a pair for each cohort, and expression by alteration."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from components import theme
from components.numbers import probability
from core.queries.consequences import ExpressionGroups
from core.queries.normals import Tissues

OFFSET, MIN_ROW_HEIGHT = 0.2, 28
# Each heading, and its distance in pixels from the plot.
COLUMNS = {"Normal / tumour": 12, "p": 130}


def _boxes(name: str, colour: str, offset: float, samples: Sequence[pd.Series]) -> dict[str, Any]:
    return {
        "type": "box",
        "name": name,
        "x": [place + offset for place, values in enumerate(samples) for _ in range(len(values))],
        # In the patients' order, a saved figure would tell whose each value is.
        "y": np.concatenate([np.sort(values) for values in samples], dtype=float).round(3).tolist(),
        "width": 1.6 * OFFSET,
        "line": {"color": colour, "width": 1.5},
        "fillcolor": theme.translucent(colour, 0.2),
        "marker": {"size": 3, "color": colour},
        "hoverinfo": "y",
    }


def _frame(names: list[str], values: pd.Series, y_title: str) -> dict[str, Any]:
    """With room above the boxes for p, and below their names for n."""
    low, span = values.min(), max(values.max() - values.min(), 1)
    return {
        "plot_height": 260,
        "margin": {"l": 60, "r": 24, "t": 14, "b": 48},
        "xaxis": theme.axis(tickvals=list(range(len(names))), ticktext=names, range=[-0.7, len(names) - 0.3]),
        "yaxis": theme.axis(theme.plain(y_title), range=[low - 0.05 * span, low + 1.14 * span]),
    }


def _sideways(boxes: dict[str, Any]) -> dict[str, Any]:
    return {**boxes, "x": boxes["y"], "y": boxes["x"], "orientation": "h", "hoverinfo": "x"}


def tissue_figure(found: Sequence[Tissues], heading: list[str], value_title: str) -> theme.Figure:
    """A row a cohort, so that thirty have as much room for their numbers as one."""
    labels = [theme.label(f"<b>{text}</b>", 1, 1, xshift=shift, yshift=10) for text, shift in COLUMNS.items()]
    for place, tissues in enumerate(found):
        cells = f"{len(tissues.normals):,} / {len(tissues.tumours):,}", probability(tissues.test.p)
        labels += [
            theme.label(text, 1, place, yref="y", xshift=x) for text, x in zip(cells, COLUMNS.values(), strict=True)
        ]
    names = [theme.shortened(tissues.cohort.name, 16) for tissues in found]
    return theme.figure(
        [
            _sideways(_boxes("Normal", theme.MUTED, -OFFSET, [tissues.normals for tissues in found])),
            _sideways(_boxes("Tumour", theme.NEUTRAL, OFFSET, [tissues.tumours for tissues in found])),
        ],
        heading,
        plot_height=max(MIN_ROW_HEIGHT, 70 - 8 * len(found)) * len(found) + 10,
        margin={"l": 24 + 9 * max(map(len, names)), "r": 200, "t": 30, "b": 48},
        xaxis=theme.axis(theme.plain(value_title)),
        yaxis=theme.axis(tickvals=list(range(len(names))), ticktext=names, range=[len(names) - 0.4, -0.6]),
        annotations=labels,
        **theme.legend_above("h"),
    )


def expression_figure(found: ExpressionGroups, heading: list[str], y_title: str) -> theme.Figure:
    traces, labels, values = [], [], found.patients["value"]
    small: dict[str, Any] = {"align": "center", "xref": "x", "font": {"size": 11}}
    for place, (name, n, p) in enumerate(found.tests[["group", "n", "p"]].to_numpy()):
        sample = values[found.patients["group"] == name]
        points = {"boxpoints": "all", "pointpos": 0, "jitter": 0.6} if n <= 100 else {}
        traces.append(_boxes(name, theme.KIND_COLOURS.get(name, theme.MUTED), place, [sample]) | points)
        labels.append(theme.label(f"n = {n:,}", place, 0, yshift=-32, **small))
        labels += [theme.label(f"p = {probability(p)}", place, 1, yshift=-6, **small)] * pd.notna(p)
    return theme.figure(traces, heading, annotations=labels, **_frame(list(found.tests["group"]), values, y_title))
