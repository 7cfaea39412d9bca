"""Columns of dates as days. Whether the day or the month comes first is read from the cells, or asked."""

import re
from collections.abc import Sequence
from datetime import date

import numpy as np

from core.atlas.date_symbols import EPOCH
from core.errors import InputError
from core.stats.arrays import Floats
from precompute.ingest.cells import known_text
from precompute.ingest.heads import words_of
from precompute.ingest.report import QuestionError, Report
from precompute.ingest.table import Table

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
CLOCK = r"(?:[ T]\d\d?:\d\d.*)?"
YEAR, MONTH_NAME, MARK = r"(?P<year>\d{4}|\d\d)", r"(?P<month>[a-z]{3})[a-z]*", r"[-/., ]*"
CLEAR_FORMS = [
    re.compile(pattern + CLOCK, re.IGNORECASE)
    for pattern in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
        r"(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)",
        rf"(?P<day>\d\d?)(?:st|nd|rd|th)?{MARK}{MONTH_NAME}{MARK}{YEAR}",
        rf"{MONTH_NAME}{MARK}(?P<day>\d\d?)(?:st|nd|rd|th)?[-/, ]+{YEAR}",
    )
]
EITHER_ORDER = re.compile(rf"(?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.]{YEAR}{CLOCK}")
SERIAL = re.compile(r"([1-6]\d{4})(\.\d+)?")
ORDERS = ("day first", "month first")
MIN_SWAPPED = 8


def _clear(cell: str) -> re.Match[str] | None:
    return next(filter(None, (form.fullmatch(cell) for form in CLEAR_FORMS)), None)


def holds_dates(table: Table, column: int) -> bool:
    """Bare numbers are dates only under a heading that says so."""
    cells = known_text(table.series(column)).dropna()[:200]
    named = "date" in words_of(table.header[column])
    dates = [
        (named or not cell.isdecimal())
        and (_clear(cell) or EITHER_ORDER.fullmatch(cell) or (named and SERIAL.fullmatch(cell)))
        for cell in cells
    ]
    return 2 * sum(map(bool, dates)) > len(cells)


def _order(table: Table, cells: set[str], declared: str | None, report: Report) -> str:
    pairs = [(int(match["first"]), int(match["second"])) for match in filter(None, map(EITHER_ORDER.fullmatch, cells))]
    if not pairs:
        return ORDERS[0]
    days = [int(match["day"]) for match in filter(None, map(CLEAR_FORMS[0].fullmatch, cells))]
    if len(days) >= MIN_SWAPPED and max(days) <= 12 and min(map(max, pairs)) > 12:
        raise InputError(
            f"{table.source}: a spreadsheet seems to have swapped day and month wherever it could, and left the "
            "other dates as text. Enter the dates again from their source, as 2021-03-31."
        )
    shown = [order for place, order in enumerate(ORDERS) if any(pair[place] > 12 for pair in pairs)]
    order = declared or (shown[0] if len(shown) == 1 else None)
    if not any(decision.setting == ["date_order"] for decision in report.decisions):
        report.offer(["date_order"], "Dates are written", ORDERS, order)
    if order is None:
        example = min(filter(EITHER_ORDER.fullmatch, cells))
        raise QuestionError(
            f"{table.source}: in dates such as “{example}”, does the day or the month come first?",
            'Write them as 2021-03-31, or put  date_order = "day first"  or  "month first"  in cohort.toml.',
        )
    return order


def _day_number(cell: str, order: str) -> int:
    if serial := SERIAL.fullmatch(cell):
        return EPOCH.toordinal() + int(serial[1])
    if match := _clear(cell):
        day, month = match["day"], match["month"].lower()
    elif match := EITHER_ORDER.fullmatch(cell):
        day, month = match.group("first", "second")[:: 1 if order == ORDERS[0] else -1]
    else:
        raise ValueError(cell)
    if (year := int(match["year"])) < 100:
        year += 2000 if 2000 + year <= date.today().year else 1900
    return date(year, int(month) if month.isdecimal() else MONTHS.index(month) + 1, int(day)).toordinal()


def read_dates(table: Table, columns: Sequence[int], declared_order: str | None, report: Report) -> Floats:
    """Columns × rows of day numbers, NaN where missing."""
    cells = [known_text(table.series(column)) for column in columns]
    order = _order(table, {cell for column in cells for cell in column.dropna()}, declared_order, report)
    days = np.full((len(columns), len(table.lines)), np.nan)
    for place, column in enumerate(cells):
        for row, cell in column.dropna().to_dict().items():
            try:
                days[place, row] = _day_number(cell, order)
            except ValueError as error:
                raise InputError(
                    f"{table.place(row, columns[place])}: “{cell}” is not a whole date. "
                    "Write it as 2021-03-31, or leave the cell empty."
                ) from error
    if len(future := np.argwhere(days > date.today().toordinal())):
        at = int(future[0][1]), columns[future[0][0]]
        raise InputError(
            f"{table.place(*at)}: “{table.text(at[1])[at[0]]}” lies in the future. Correct it, or leave the cell empty."
        )
    return days
