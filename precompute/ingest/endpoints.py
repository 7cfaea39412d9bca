"""Each endpoint's times and events. A unit or a status code is never guessed."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from core.errors import InputError
from core.stats.arrays import Bools, Floats
from precompute.ingest.cells import to_numbers
from precompute.ingest.config import DAYS_PER, Config, EndpointChoice
from precompute.ingest.dates import read_dates
from precompute.ingest.endpoint_columns import (
    ROLE_TITLES,
    STEMS,
    EndpointColumns,
    NoStartError,
    endpoint_columns,
    named_unit,
    read_headings,
)
from precompute.ingest.heads import key_of
from precompute.ingest.report import QuestionError, Report, examples
from precompute.ingest.status import how_to_declare, read_status
from precompute.ingest.table import Table

MAX_YEARS = 100
# Three quarters of follow-up times lie below this in months or years, and hardly ever in days.
MAX_USUAL_MONTHS = 240
MAX_CONTRADICTED_SHARE, MAX_UNEVEN_LOSS = 0.1, 0.5
SAME_TIME_DAYS = 31
NO_EVENT_TIME = 'event_time = "none"'


@dataclass(frozen=True)
class Endpoints:
    """`follow_up` has `<endpoint>.days` and `<endpoint>.event` for each row. `start` heads the dates of time zero."""

    follow_up: pd.DataFrame
    used: set[int]
    start: str


def _numbers(table: Table, column: int) -> Floats:
    (times,), (text,) = to_numbers(table, [column])
    if text.any():
        row = int(text.argmax())
        raise InputError(
            f"{table.place(row, column)} holds “{table.text(column)[row]}”, which is not a time. "
            "Write a number, or leave the cell empty."
        )
    return times


def _unit(table: Table, name: str, columns: EndpointColumns, times: Floats, config: Config, report: Report) -> str:
    heading, longest = table.header[columns.time], np.nanmax(times, initial=0)
    unit = config.endpoints.get(name, EndpointChoice()).unit or named_unit(heading) or config.time_unit
    # Lab files borrow TCGA-CDR's column names for months and years.
    like_days = not longest or np.nanquantile(times, 0.75) > MAX_USUAL_MONTHS
    keys = [key_of(table.header[column]) for column in columns.used]
    if unit is None and like_days and keys == [f"{name.lower()}_time", name.lower()]:
        unit = "days"
    report.offer(["endpoints", name, "unit"], "Unit", DAYS_PER, unit)
    if unit is None:
        raise QuestionError(
            f"{table.source}: is “{heading}” (up to {longest:g}) in days, months or years?",
            'Pass --time-unit, or put  time_unit = "months"  in cohort.toml (or a file given with --config).',
        )
    return unit


def _durations(
    table: Table, name: str, columns: EndpointColumns, config: Config, report: Report
) -> tuple[list[Floats], str]:
    """Days to `time` and to any `event_time`, and how they were measured."""
    ends = [column for column in (columns.time, columns.event_time) if column is not None]
    if columns.start is not None:
        start, *dates = read_dates(table, [columns.start, *ends], config.date_order, report)
        days, words = [end - start for end in dates], f"as dates after “{table.header[columns.start]}”"
    else:
        times = [_numbers(table, column) for column in ends]
        unit = _unit(table, name, columns, times[0], config, report)
        units = [unit, *(named_unit(table.header[column]) or unit for column in ends[1:])]
        days, words = [time * DAYS_PER[own] for time, own in zip(times, units, strict=True)], f"in {unit}"
    for column, lengths in zip(ends, days, strict=True):
        if np.nanmax(lengths, initial=0) > MAX_YEARS * DAYS_PER["years"]:
            row = int(np.nanargmax(lengths))
            raise InputError(
                f"{table.place(row, column)}: “{table.text(column)[row]}”, read {words}, is over {MAX_YEARS} years. "
                "Check its values and its unit."
            )
    return days, f"time {' or '.join(f'“{table.header[column]}”' for column in ends)} {words}"


def _require_censored(table: Table, name: str, days: Floats, events: Floats) -> None:
    """If only the dead have both cells filled in, dropping the others would leave a cohort in which all die."""
    half_known = int(np.count_nonzero(np.isnan(days) != np.isnan(events)))
    if half_known > len(days) / 20 and (events[~np.isnan(days + events)] == 1).all():
        raise InputError(
            f"{table.source}: every usable {name} row is an event, and {half_known:,} patients lack a time or a "
            "status. Give those without an event status 0, and the time of their last follow-up."
        )
    lost = [np.isnan(days[events == status]) for status in (0, 1)]
    for own, other, who in zip(lost, lost[::-1], ("without", "with"), strict=True):
        if own.sum() > len(days) / 20 and len(other) and own.mean() > other.mean() + MAX_UNEVEN_LOSS:
            raise InputError(
                f"{table.source}: {own.sum():,} of the {len(own):,} rows {who} an event have no {name} time. Leaving "
                "them out would distort survival. Fill in their times, or clear their status to leave them out."
            )


def _with_event_times(
    table: Table, name: str, columns: EndpointColumns, times: list[Floats], events: Floats
) -> tuple[Floats, Bools]:
    """Each row's time, and the rows whose status denies their dated event."""
    assert columns.event_time is not None
    last, timed = times
    denied, gaps = ~np.isnan(timed) & (events == 0), (timed - last)[events == 1]
    for odd, words in ((denied, "a status without one"), (timed < last - SAME_TIME_DAYS, "a later follow-up")):
        # Follow-up goes on after a relapse, but not after a death.
        if odd.sum() > max(1, MAX_CONTRADICTED_SHARE * len(last)) and (name == "OS" or odd is denied):
            raise QuestionError(
                f"{table.place(int(odd.argmax()), columns.event_time)}: this and {odd.sum() - 1} more rows give the "
                f"time of an event, but {words}. Is that column right, and empty for those without the event?",
                f"To do without it: {how_to_declare(name, NO_EVENT_TIME)}",
            )
    agree = len(gaps := gaps[~np.isnan(gaps)]) > 0 and np.abs(gaps).max() <= SAME_TIME_DAYS
    if columns.time_holds_events or agree:
        timed = np.where(np.isnan(timed), last, timed)
    return np.where(denied, np.nan, np.where(events == 1, timed, last)), denied


def _read(
    table: Table, name: str, columns: EndpointColumns, patients: pd.Series, config: Config, report: Report
) -> tuple[Floats, Floats, str]:
    times, timing = _durations(table, name, columns, config, report)
    if columns.status is None:
        assert columns.event_time is not None
        unknown = table.series(columns.event_time).str.contains(r"unk|not.known|missing|\?", case=False)
        events, meaning = np.where(unknown, np.nan, ~np.isnan(times[1])), "; an event is an entry in the second"
    else:
        declared = config.endpoints.get(name, EndpointChoice()).event or config.event
        events, values = read_status(table, name, columns.status, declared, report)
        meaning = f", status “{table.header[columns.status]}”; an event is {values or 'never recorded'}"
    if columns.event_time is None:
        return times[0], events, timing + meaning
    days, denied = _with_event_times(table, name, columns, times, events)
    report.drop(table.source, set(patients[denied]), f"patients whose {name} status denies their dated event")
    return days, events, timing + meaning


def read_endpoints(table: Table, patients: pd.Series, config: Config, report: Report) -> Endpoints:
    headings, follow_up, used, start = read_headings(table), {}, set(), ""
    without_start = {}
    for name in {**STEMS, **config.endpoints}:
        try:
            if (columns := endpoint_columns(table, name, headings, config, report)) is None:
                continue
        except NoStartError as question:
            without_start[name] = question
            continue
        days, events, words = _read(table, name, columns, patients, config, report)
        used |= set(columns.used)
        if np.isnan(days + events).all():
            report.dropped.append(f"{table.source}: the endpoint {name}, which no patient has")
            continue
        _require_censored(table, name, days, events)
        follow_up[f"{name}.days"], follow_up[f"{name}.event"] = days, events
        start = start or ("" if columns.start is None else table.header[columns.start])
        report.understood.append(f"{name}: {words}")
    offered = {decision.setting[1] for decision in report.decisions if decision.setting[0] == "endpoints"}
    if not offered:
        for role in ("time", "status"):
            report.offer(["endpoints", "OS", role], ROLE_TITLES[role], table.header, None)
    report.offer(["endpoints"], "Add an endpoint", [name for name in STEMS if name not in (offered or {"OS"})], "")
    report.drop(table.source, without_start, "endpoints given as dates, which need a start date to be named")
    if not follow_up and without_start:
        raise next(iter(without_start.values()))
    if not follow_up:
        raise QuestionError(
            f"{table.source}: no survival endpoint among the columns {examples(table.header, 12)}.",
            "Name them as OS_MONTHS and OS_STATUS, or OS.time (days) and OS. Otherwise: "
            + how_to_declare("OS", 'time = "…", unit = "months", status = "…"'),
        )
    return Endpoints(pd.DataFrame(follow_up), used, start)
