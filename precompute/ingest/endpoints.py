"""Find the survival endpoints in a clinical table. A unit or a status code is never guessed."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from core.errors import InputError
from core.stats.arrays import Floats
from precompute.ingest.cells import known_text, to_numbers
from precompute.ingest.config import DAYS_PER, Config, EndpointChoice
from precompute.ingest.report import Report, examples
from precompute.ingest.status import how_to_declare, read_status
from precompute.ingest.table import Table, key_of, words_of

UNIT_WORDS = {
    **dict.fromkeys(("days", "day", "d"), "days"),
    **dict.fromkeys(("weeks", "week", "wks"), "weeks"),
    **dict.fromkeys(("months", "month", "mo", "mos"), "months"),
    **dict.fromkeys(("years", "year", "yrs", "yr", "y"), "years"),
}
STATUS_WORDS = {"status", "event", "ind", "censor", "censored", "censoring", "cens"}
STEMS = {
    "OS": ("os", "overall survival"),
    "DSS": ("dss", "css", "disease specific survival"),
    "PFI": ("pfi", "progression free interval"),
    "DFI": ("dfi", "disease free interval"),
    "PFS": ("pfs", "progression free survival", "progression free"),
    "DFS": ("dfs", "disease free survival", "disease free"),
    "RFS": ("rfs", "relapse free survival", "recurrence free survival"),
    "EFS": ("efs", "event free survival"),
    "DMFS": ("dmfs",),
    "MFS": ("mfs",),
}
# Columns that name no endpoint are read as overall survival, when nothing else is.
BARE_TIME_STEMS = ("", "survival", "surv", "follow up", "followup", "fu")
BARE_STATUS_STEMS = (*BARE_TIME_STEMS, "vital", "death", "dead", "died", "deceased")
MAX_YEARS = 100
# Three quarters of follow-up times lie below this in months or years, and hardly ever in days.
MAX_USUAL_MONTHS = 240


@dataclass(frozen=True)
class Heading:
    column: int
    stem: str
    unit: str | None
    is_time: bool


def _heading(table: Table, column: int) -> Heading:
    words = words_of(table.header[column])
    unit = next((UNIT_WORDS[word] for word in words if word in UNIT_WORDS), None)
    stem = " ".join(word for word in words if word not in {*UNIT_WORDS, *STATUS_WORDS, "time", "in", "to"})
    is_time = bool(unit) or "time" in words
    if not is_time and not STATUS_WORDS & set(words):  # "OS" or "survival" can head either
        is_time = known_text(table.series(column)).str.lower().nunique() > 4
    return Heading(column, stem, unit, is_time)


def _column(table: Table, name: str, role: str, declared: str | None, found: list[Heading]) -> int | None:
    if declared is not None:
        if (column := table.find(declared)) is None:
            raise InputError(f"{table.source} has no column “{declared}”. It has {examples(table.header, 30)}.")
        return column
    if len(found) > 1:
        names = [table.header[heading.column] for heading in found]
        raise InputError(
            f"{table.source}: which of {examples(names)} is the {role} of {name}? "
            + how_to_declare(name, f'{role} = "{names[0]}"')
        )
    return found[0].column if found else None


def _days(table: Table, name: str, column: int, status: int, unit: str | None) -> tuple[Floats, str]:
    (times,), (text,) = to_numbers(table, [column])
    heading, longest = table.header[column], np.nanmax(times, initial=0)
    if text.any():
        raise InputError(f"{table.source}: the time column “{heading}” holds “{table.text(column)[text.argmax()]}”.")
    # Lab files borrow TCGA-CDR's column names for months and years.
    like_days = not longest or np.nanquantile(times, 0.75) > MAX_USUAL_MONTHS
    if unit is None and key_of(heading) == f"{key_of(table.header[status])}_time" and like_days:
        unit = "days" if key_of(table.header[status]) == name.lower() else None
    if unit is None:
        raise InputError(
            f"{table.source}: is “{heading}” (up to {longest:g}) in days, months or years? "
            'Pass --time-unit, or put  time_unit = "months"  in cohort.toml (or a file given with --config).'
        )
    if longest * DAYS_PER[unit] > MAX_YEARS * DAYS_PER["years"]:
        raise InputError(f"{table.source}: “{heading}” reaches {longest:g} {unit}. Check its values and its unit.")
    return times * DAYS_PER[unit], unit


def _require_censored(table: Table, name: str, days: Floats, events: Floats) -> None:
    """If only the dead have both cells filled in, dropping the others would leave a cohort in which all die."""
    half_known = int(np.count_nonzero(np.isnan(days) != np.isnan(events)))
    if half_known > len(days) / 20 and (events[~np.isnan(days + events)] == 1).all():
        raise InputError(
            f"{table.source}: every usable {name} row is an event, and {half_known:,} patients lack a time or a "
            "status. Give those without an event status 0, and the time of their last follow-up."
        )


def read_endpoints(table: Table, config: Config, report: Report) -> tuple[pd.DataFrame, set[int]]:
    """`<endpoint>.days` and `<endpoint>.event` for each row of the table, and the columns that they came from."""
    headings = [_heading(table, column) for column in range(len(table.header)) if table.header[column]]
    choices = {name.upper(): choice for name, choice in config.endpoints.items()}
    follow_up, used = {}, set()
    for name in {**STEMS, **choices}:
        choice, stems = choices.get(name, EndpointChoice()), STEMS.get(name, (key_of(name).replace("_", " "),))
        times, statuses = ([h for h in headings if h.stem in stems and h.is_time == role] for role in (True, False))
        if name == "OS":
            claimed = {
                table.find(column) for other in choices.values() for column in (other.time, other.status) if column
            }
            free = [heading for heading in headings if heading.column not in claimed]
            times = times or [h for h in free if h.stem in BARE_TIME_STEMS and h.is_time]
            statuses = statuses or [h for h in free if h.stem in BARE_STATUS_STEMS and not h.is_time]
        if not ((times or choice.time) and (statuses or choice.status)):
            if name in choices:
                raise InputError(f"{table.source}: name both the time and the status column of the endpoint {name}.")
            continue
        time = _column(table, name, "time", choice.time, times)
        status = _column(table, name, "status", choice.status, statuses)
        assert time is not None and status is not None
        days, unit = _days(table, name, time, status, choice.unit or _heading(table, time).unit or config.time_unit)
        events, event_values = read_status(table, name, status, choice.event)
        used |= {time, status}
        if np.isnan(days + events).all():
            report.dropped.append(f"{table.source}: the endpoint {name}, which no patient has")
            continue
        _require_censored(table, name, days, events)
        follow_up[f"{name}.days"], follow_up[f"{name}.event"] = days, events
        report.understood.append(
            f"{name}: time “{table.header[time]}” in {unit}, status “{table.header[status]}”; an event "
            f"is {event_values or 'never recorded'}"
        )
    if not follow_up:
        raise InputError(
            f"{table.source}: no survival endpoint among the columns {examples(table.header, 12)}. "
            "Name them as OS_MONTHS and OS_STATUS, or OS.time (days) and OS. Otherwise: "
            + how_to_declare("OS", 'time = "…", unit = "months", status = "…"')
        )
    return pd.DataFrame(follow_up), used
