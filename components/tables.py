"""Tables. Long ones are searched, sorted and paged on the server, so their state lives in the address."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from dash import html

from components import numbers
from components.text import TERMS, Content, like

ROWS_PER_PAGE = 12

Row = dict[Any, Any]


@dataclass(frozen=True)
class Column:
    """`sort` names the field that a click on the heading sorts by; `explained` is a key of `TERMS`."""

    heading: str
    cell: Callable[[Row], Content]
    sort: str | None = None
    numeric: bool = False
    explained: str | None = None


def text_column(heading: str, field: str) -> Column:
    return Column(heading, lambda row: row[field] if pd.notna(row[field]) else "")


def count_column(heading: str, field: str) -> Column:
    return Column(heading, lambda row: numbers.count(row[field]), field, numeric=True)


def p_column(heading: str, field: str, explained: str = "p") -> Column:
    return Column(heading, lambda row: numbers.probability(row[field]), field, numeric=True, explained=explained)


def ratio_column(heading: str) -> Column:
    return Column(heading, lambda row: numbers.ratio(row["hr"], row["ci_low"], row["ci_high"]), "hr", True, "HR")


UNADJUSTED_COLUMN = Column("Unadjusted HR", lambda row: numbers.number(row["hr_unadjusted"]), "hr_unadjusted", True)


def table(rows: pd.DataFrame, columns: Sequence[Column], headings: Sequence[Content] = ()) -> Content:
    def align(column: Column) -> str | None:
        return "numeric" if column.numeric else None

    head = [
        html.Th(heading, scope="col", className=align(column), title=TERMS.get(column.explained or ""))
        for column, heading in zip(columns, headings or [column.heading for column in columns], strict=True)
    ]
    line, cells = html.Tr(), [(html.Td(className=align(column)), column.cell) for column in columns]
    body = [
        like(line, children=[like(cell, children=content(row)) for cell, content in cells])
        for row in rows.to_dict("records")
    ]
    return html.Div(
        html.Table([html.Thead(html.Tr(head)), html.Tbody(body)], className="table table-sm"), className="scrolls"
    )


@dataclass(frozen=True)
class Paging:
    """`sort` is a field, after "-" for descending order; `link` gives the address with a new `sort` or `page`."""

    sort: str
    page: int
    link: Callable[..., str]


def _step(text: str, href: str) -> Content:
    attributes: dict[str, Any] = {"data-focus": text.strip(" ▲▼")}
    return html.A(text, href=href, **attributes)


def paged_table(rows: pd.DataFrame, columns: Sequence[Column], paging: Paging) -> Content:
    field, descending = paging.sort.removeprefix("-"), paging.sort.startswith("-")
    if field in [column.sort for column in columns]:
        rows = rows.sort_values(field, ascending=not descending, kind="stable")
    headings: list[Content] = []
    for column in columns:
        current = column.sort == field
        arrow = (" ▼" if descending else " ▲") * current
        target = f"{'-' * (current and not descending)}{column.sort}"
        headings.append(
            _step(column.heading + arrow, paging.link(sort=target, page="")) if column.sort else column.heading
        )
    n_pages = max(1, -(-len(rows) // ROWS_PER_PAGE))
    page = min(max(paging.page, 1), n_pages)
    first = (page - 1) * ROWS_PER_PAGE
    shown = rows.iloc[first : first + ROWS_PER_PAGE]
    steps = [
        _step(text, paging.link(page=str(to)))
        for text, to in (("Previous", page - 1), ("Next", page + 1))
        if 1 <= to <= n_pages
    ]
    position = html.Span(f"{first + 1:,}–{first + len(shown):,} of {len(rows):,}")
    return html.Div([table(shown, columns, headings), html.Div([position, *steps], className="pager")])
