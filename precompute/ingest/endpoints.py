"""Find the survival endpoints in a clinical table. A unit or a status code is never guessed."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from core.errors import InputError
from core.stats.arrays import Floats
from precompute.ingest.cells import known_text, to_numbers
from precompute.ingest.config import DAYS_PER, Config, EndpointChoice
from precompute.ingest.report import Report, examples
from precompute.ingest.table import Table, key_of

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
EVENT_LABELS = (
    r"1|true|yes|dead|died|death|deceased|event|dead with tumor"
    r"|progress(ed|ion)|recur(red|rence)(/progressed)?|relapsed?"
)
CENSORED_LABELS = r"0|false|no|alive|living|censored|no event|disease ?free|alive or dead tumor free"
MAX_YEARS = 100


@dataclass(frozen=True)
class Heading:
    column: int
    stem: str
    unit: str | None
    is_time: bool


def _heading(table: Table, column: int) -> Heading:
    words = key_of(re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", "_", table.header[column])).split("_")
    unit = next((UNIT_WORDS[word] for word in words if word in UNIT_WORDS), None)
    stem = " ".join(word for word in words if word not in {*UNIT_WORDS, *STATUS_WORDS, "time", "in", "to"})
    is_time = bool(unit) or "time" in words
    if not is_time and not STATUS_WORDS & set(words):  # "OS" or "survival" can head either
        is_time = known_text(table.series(column)).str.lower().nunique() > 4
    return Heading(column, stem, unit, is_time)


def _how_to_declare(name: str, line: str) -> str:
    return f"Say so in cohort.toml (or a file given with --config):  [endpoints.{name}]  {line}"


def _column(table: Table, name: str, role: str, declared: str | None, found: list[Heading]) -> int | None:
    if declared is not None:
        if (column := table.find(declared)) is None:
            raise InputError(f"{table.source} has no column “{declared}”. It has {examples(table.header, 30)}.")
        return column
    if len(found) > 1:
        names = [table.header[heading.column] for heading in found]
        raise InputError(
            f"{table.source}: which of {examples(names)} is the {role} of {name}? "
            + _how_to_declare(name, f'{role} = "{names[0]}"')
        )
    return found[0].column if found else None


def _days(table: Table, name: str, column: int, status: int, unit: str | None) -> tuple[Floats, str]:
    (times,), (text,) = to_numbers(table, [column])
    heading, longest = table.header[column], np.nanmax(times, initial=0)
    if text.any():
        raise InputError(f"{table.source}: the time column “{heading}” holds “{table.text(column)[text.argmax()]}”.")
    # Lab files borrow TCGA-CDR's column names for months and years, which never run past 366.
    if unit is None and key_of(heading) == f"{key_of(table.header[status])}_time" and not 0 < longest <= 366:
        unit = "days" if key_of(table.header[status]) == name.lower() else None
    if unit is None:
        raise InputError(
            f"{table.source}: is “{heading}” (up to {longest:g}) in days, months or years? "
            'Pass --time-unit, or put  time_unit = "months"  in cohort.toml (or a file given with --config).'
        )
    if longest * DAYS_PER[unit] > MAX_YEARS * DAYS_PER["years"]:
        raise InputError(f"{table.source}: “{heading}” reaches {longest:g} {unit}. Check its values and its unit.")
    return times * DAYS_PER[unit], unit


def _status_label(cell: str) -> str:
    return re.sub(r"^(\d)[.,]0+$", r"\1", cell.lower())


def _events(table: Table, name: str, column: int, declared: list[str] | None) -> Floats:
    labels, heading = known_text(table.series(column)).map(_status_label, na_action="ignore"), table.header[column]
    seen = sorted(labels.dropna().unique())
    if declared is not None:
        meaning = {label: label in map(_status_label, declared) for label in seen}
        if not any(meaning.values()):
            raise InputError(
                f"{table.source}: “{heading}” never holds {examples(declared)}; it holds {examples(seen)}."
            )
    else:
        meaning = {label: True for label in seen if re.fullmatch(f"{EVENT_LABELS}|1:.*", label)}
        meaning |= {label: False for label in seen if re.fullmatch(f"{CENSORED_LABELS}|0:.*", label)}
        coded = set(seen) & {"0", "1", "true", "false", "yes", "no"}
        # Under "censored" or "survival", a 1 may as well mean alive.
        if len(meaning) < len(seen) or (coded and re.search(r"cens|^surv(ival)?$|free$", key_of(heading))):
            raise InputError(
                f"{table.source}: which values of “{heading}” ({examples(seen, 6)}) mean that the event happened? "
                + _how_to_declare(name, f'event = "{seen[-1]}"')
            )
    return labels.map(meaning).to_numpy(dtype=float)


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
        events = _events(table, name, status, choice.event)
        used |= {time, status}
        if np.isnan(days + events).all():
            report.dropped.append(f"{table.source}: the endpoint {name}, which no patient has")
            continue
        follow_up[f"{name}.days"], follow_up[f"{name}.event"] = days, events
        report.understood.append(f"{name}: time “{table.header[time]}” in {unit}, status “{table.header[status]}”")
    if not follow_up:
        raise InputError(
            f"{table.source}: no survival endpoint among the columns {examples(table.header, 12)}. "
            "Name them as OS_MONTHS and OS_STATUS, or OS.time (days) and OS. Otherwise: "
            + _how_to_declare("OS", 'time = "…", unit = "months", status = "…"')
        )
    return pd.DataFrame(follow_up), used
