"""Box plots: tumours beside normal tissue, a pair for each cohort, and expression by alteration."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from components import theme
from components.numbers import probability
from core.queries.consequences import ExpressionGroups
from core.queries.normals import Tissues

OFFSET = 0.2


def _boxes(name: str, colour: str, offset: float, samples: Sequence[pd.Series]) -> dict[str, Any]:
    return {
        "type": "box",
        "name": name,
        "x": [place + offset for place, values in enumerate(samples) for _ in range(len(values))],
        "y": pd.concat(samples).round(3).tolist(),
        "width": 1.6 * OFFSET,
        "line": {"color": colour, "width": 1.5},
        "fillcolor": theme.translucent(colour, 0.2),
        "marker": {"size": 3, "color": colour},
        "hoverinfo": "y",
    }


def tissue_figure(found: Sequence[Tissues], heading: list[str], y_title: str) -> theme.Figure:
    small: dict[str, Any] = {"align": "center", "xref": "x", "font": {"size": 11 if len(found) < 12 else 8}}
    labels = []
    for place, tissues in enumerate(found):
        labels.append(theme.label(f"p = {probability(tissues.test.p)}", place, 1, yshift=-6, **small))
        labels.append(
            theme.label(f"n = {len(tissues.normals):,} / {len(tissues.tumours):,}", place, 0, yshift=-32, **small)
        )
    everything = pd.concat([values for tissues in found for values in (tissues.tumours, tissues.normals)])
    low, span = everything.min(), max(everything.max() - everything.min(), 1)
    names = [theme.shortened(tissues.cohort.name, 16) for tissues in found]
    return theme.figure(
        [
            _boxes("Normal", theme.MUTED, -OFFSET, [tissues.normals for tissues in found]),
            _boxes("Tumour", theme.NEUTRAL, OFFSET, [tissues.tumours for tissues in found]),
        ],
        heading,
        plot_height=260,
        margin={"l": 60, "r": 24, "t": 30, "b": 48},
        xaxis=theme.axis(tickvals=list(range(len(found))), ticktext=names, range=[-0.7, len(found) - 0.3]),
        yaxis=theme.axis(theme.plain(y_title), range=[low - 0.05 * span, low + 1.14 * span]),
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
    low, span, names = values.min(), max(values.max() - values.min(), 1), list(found.tests["group"])
    return theme.figure(
        traces,
        heading,
        plot_height=260,
        margin={"l": 60, "r": 24, "t": 14, "b": 48},
        xaxis=theme.axis(tickvals=list(range(len(names))), ticktext=names, range=[-0.7, len(names) - 0.3]),
        yaxis=theme.axis(theme.plain(y_title), range=[low - 0.05 * span, low + 1.14 * span]),
        annotations=labels,
    )
