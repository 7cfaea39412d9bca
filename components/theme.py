"""One colour-blind-safe look for every figure (colours of Okabe and Ito). Figures are plain Plotly dictionaries."""

import textwrap
from html import escape
from typing import Any

Figure = dict[str, Any]

WORSE, BETTER, NEUTRAL, INK, MUTED = "#d55e00", "#0072b2", "#00805e", "#1b2430", "#7b8491"
# From the better end to the worse.
RAMPS = {2: (BETTER, WORSE), 3: (BETTER, MUTED, WORSE), 4: (BETTER, "#56b4e9", "#e69f00", WORSE)}
CATEGORIES = (NEUTRAL, "#cc79a7", "#e69f00", "#56b4e9", INK, "#7a5195", MUTED, "#8c6d31")
KIND_COLOURS = {
    "Missense": NEUTRAL,
    "Truncating": INK,
    "In frame": "#e69f00",
    "Splice site": "#cc79a7",
    "Other": MUTED,
    "Amplification": "#ee8866",
    "Deletion": "#56b4e9",
    "Fusion": "#7a5195",
}
LINE_HEIGHT = 18
HEADING_CHARACTERS = 112


def plain(text: object) -> str:
    """Plotly reads tags in its text, so names from users' files are escaped."""
    return escape(str(text), quote=False).replace("%{", "% {")


def shortened(text: str, width: int) -> str:
    return plain(text if len(text) <= width else text[: width - 3] + "...")


def translucent(colour: str, opacity: float) -> str:
    return f"rgba({','.join(str(channel) for channel in bytes.fromhex(colour[1:]))},{opacity})"


def axis(title: str = "", **settings: Any) -> dict[str, Any]:
    looks = {"showgrid": False, "zeroline": False, "showline": True, "linecolor": INK, "ticks": "outside"}
    return {"title": {"text": title, "standoff": 6, "font": {"size": 13}}, "fixedrange": True, **looks, **settings}


def label(text: str, x: float, y: float, *, align: str = "left", **settings: Any) -> dict[str, Any]:
    """Text placed against the plot's frame, unless `xref` or `yref` says otherwise."""
    frame = {"xref": "paper", "yref": "paper", "xanchor": align, "yanchor": "middle", "showarrow": False}
    return {"text": text, "x": x, "y": y, **frame, **settings}


def figure(
    traces: list[dict[str, Any]], heading: list[str], *, plot_height: int, margin: dict[str, int], **layout: Any
) -> Figure:
    """`heading` is a bold title and lines under it, drawn inside the figure so that every export carries them."""
    heading = [heading[0], *(piece for line in heading[1:] for piece in textwrap.wrap(line, HEADING_CHARACTERS))]
    top = margin.get("t", 10) + LINE_HEIGHT * len(heading) + 10
    lines = [
        label(
            f"<b>{plain(line)}</b>" if row == 0 else plain(line),
            0,
            1,
            xshift=8 - margin["l"],
            yshift=top - 12 - LINE_HEIGHT * row,
            font={"size": 14 if row == 0 else 12},
        )
        for row, line in enumerate(heading)
    ]
    return {
        "data": traces,
        "layout": {
            "font": {"family": "Helvetica, Arial, sans-serif", "size": 12, "color": INK},
            "paper_bgcolor": "#ffffff",
            "plot_bgcolor": "#ffffff",
            "hovermode": "closest",
            "dragmode": False,
            "showlegend": False,
            "height": top + plot_height + margin["b"],
            "margin": {**margin, "t": top, "autoexpand": False},
            **layout,
            "annotations": [*lines, *layout.get("annotations", [])],
        },
    }


def legend_above(orientation: str = "v") -> dict[str, Any]:
    fixed = {"itemclick": False, "itemdoubleclick": False, "traceorder": "normal", "bgcolor": "rgba(0,0,0,0)"}
    return {"showlegend": True, "legend": {"x": 0, "y": 1.01, "yanchor": "bottom", "orientation": orientation, **fixed}}
