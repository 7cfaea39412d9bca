"""Every feature of a layer: effect against evidence."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from components import theme
from components.tables import Row
from core.methods.feature_scan import MAX_Q

GRID = (110, 60)
N_ALWAYS_DRAWN = 300
N_LABELS = 12


def _labels(points: pd.DataFrame, x_span: float, y_span: float) -> list[dict[str, object]]:
    """Name the strongest points, skipping any that would overlap a name already placed."""
    placed: list[Row] = []
    for point in points.head(5 * N_LABELS).to_dict("records"):
        if all(abs(point["x"] - o["x"]) > 0.11 * x_span or abs(point["y"] - o["y"]) > 0.045 * y_span for o in placed):
            placed.append(point)
    return [
        theme.label(
            theme.shortened(p["feature"], 22),
            p["x"],
            p["y"],
            align="center",
            xref="x",
            yref="y",
            yshift=10,
            font={"size": 11},
        )
        for p in placed[:N_LABELS]
    ]


def volcano_figure(rows: pd.DataFrame, heading: list[str], contrast: str, href: Callable[[Row], str]) -> theme.Figure:
    """`rows` have a ratio and come strongest first. Of points that would hide each other, one is drawn."""
    points = rows[["feature", "gene", "q"]].assign(x=np.log2(rows["hr"]), y=-np.log10(rows["p"].clip(lower=1e-300)))
    reach, top = 1.15 * max(points["x"].abs().max(), 0.1), 1.1 * max(points["y"].max(), 1.5)
    points["side"] = np.where(points["q"] <= MAX_Q, np.sign(points["x"]), 0)
    cells = pd.DataFrame(
        {"x": (points["x"] / (2 * reach) * GRID[0]).round(), "y": (points["y"] / top * GRID[1]).round()}
    )
    drawn = points[~cells.assign(side=points["side"]).duplicated() | (np.arange(len(points)) < N_ALWAYS_DRAWN)]

    traces = []
    for side, colour, name in (
        (0, "#aab1bb", "not prognostic"),
        (-1, theme.BETTER, "better"),
        (1, theme.WORSE, "worse"),
    ):
        chosen = drawn[drawn["side"] == side]
        traces.append(
            {
                "type": "scatter",
                "mode": "markers",
                "name": f"{name}{f', q ≤ {MAX_Q}' * bool(side)} ({(points['side'] == side).sum():,})",
                "x": chosen["x"].round(3).tolist(),
                "y": chosen["y"].round(2).tolist(),
                "text": [theme.plain(feature) for feature in chosen["feature"]],
                "customdata": [href(row) for row in chosen[["feature", "gene"]].to_dict("records")],
                "marker": {"color": colour, "size": 6},
                "hovertemplate": "%{text}<extra></extra>",
            }
        )
    return theme.figure(
        traces,
        heading,
        plot_height=330,
        margin={"l": 60, "r": 24, "t": 30, "b": 52},
        xaxis=theme.axis(f"← better      log2 hazard ratio, {contrast}      worse →", range=[-reach, reach]),
        yaxis=theme.axis("-log10 p", range=[0, top]),
        annotations=_labels(points[points["side"] != 0], 2 * reach, top),
        **theme.legend_above("h"),
    )
