"""Which columns of a clinical table make up each survival endpoint."""

import re
from dataclasses import dataclass

from core.errors import InputError
from precompute.ingest.cells import known_text
from precompute.ingest.config import NONE, Config, EndpointChoice
from precompute.ingest.dates import holds_dates
from precompute.ingest.heads import key_of, words_of
from precompute.ingest.report import QuestionError, Report, examples
from precompute.ingest.status import how_to_declare
from precompute.ingest.table import Table

UNIT_WORDS = {
    **dict.fromkeys(("days", "day", "d"), "days"),
    **dict.fromkeys(("weeks", "week", "wks"), "weeks"),
    **dict.fromkeys(("months", "month", "mo", "mos"), "months"),
    **dict.fromkeys(("years", "year", "yrs", "yr", "y"), "years"),
}
STATUS_WORDS = {"status", "event", "ind", "censor", "censored", "censoring", "cens"}
FILLERS = {*UNIT_WORDS, *STATUS_WORDS, "time", "in", "to", "of", "date", "delay"}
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
DEATH_STEMS = ("death", "dead", "died", "deceased")
BARE_STATUS_STEMS = (*BARE_TIME_STEMS, "vital", *DEATH_STEMS)
LAST_CONTACT = re.compile(r"(.* )?last (follow|contact|seen|visit|fu|news).*|end( follow ?up)?")
LAST_ALIVE = re.compile(r"last (known )?alive")
ORIGIN = re.compile(r"diagnos|\bdx\b|surg|operat|resect|biops|enrol|random|inclu|entry|start|baseline|index")
ROLE_TITLES = {
    "time": "Time, or last follow-up",
    "status": "Status",
    "event_time": "Time of the event, if apart",
    "start": "Start date",
}


@dataclass(frozen=True)
class Heading:
    column: int
    stem: str
    is_time: bool
    is_date: bool


@dataclass(frozen=True)
class EndpointColumns:
    """With an `event_time`, `time` serves those without the event. With a `start`, both are dates."""

    time: int
    status: int | None
    event_time: int | None
    start: int | None

    @property
    def used(self) -> list[int]:
        return [column for column in (self.start, self.time, self.event_time, self.status) if column is not None]


def named_unit(heading: str) -> str | None:
    return next((UNIT_WORDS[word] for word in words_of(heading) if word in UNIT_WORDS), None)


def _heading(table: Table, column: int) -> Heading:
    words, is_date = words_of(table.header[column]), holds_dates(table, column)
    is_time = is_date or bool(named_unit(table.header[column])) or bool({"time", "date"} & set(words))
    if not is_time and not STATUS_WORDS & set(words):  # "OS" or "survival" can head either
        is_time = known_text(table.series(column)).str.lower().nunique() > 4
    stem = " ".join(word for word in words if word not in FILLERS)
    return Heading(column, stem, is_time, is_date or (is_time and "date" in words))


def _candidates(name: str, headings: list[Heading], free: list[Heading]) -> dict[str, list[Heading]]:
    stems = STEMS.get(name, (key_of(name).replace("_", " "),))
    times, statuses = ([h for h in headings if h.stem in stems and h.is_time == role] for role in (True, False))
    deaths = []
    if name == "OS":
        statuses = statuses or [h for h in free if h.stem in BARE_STATUS_STEMS and not h.is_time]
        statuses = statuses or [h for h in free if re.fullmatch("(vital )?at last .*", h.stem) and not h.is_time]
        if not times:
            timed = [h for h in free if h.is_time and "age" not in h.stem.split()]
            times = [h for h in timed if h.stem in BARE_TIME_STEMS and not h.is_date]
            times = times or [h for h in timed if LAST_CONTACT.fullmatch(h.stem) or h.stem in BARE_TIME_STEMS[1:]]
            times = times or [h for h in timed if LAST_ALIVE.fullmatch(h.stem)]
            deaths = [h for h in timed if h.stem in DEATH_STEMS]
    starts = [h for h in headings if h.is_date and ORIGIN.search(h.stem) and not LAST_CONTACT.fullmatch(h.stem)]
    times = [h for h in times if not h.is_date] or times
    return {"time": times, "status": statuses, "event_time": deaths, "start": starts}


def require_column(table: Table, heading: str) -> int | None:
    """The column that a setting names; None for "none"."""
    if heading in table.header:
        return table.header.index(heading)
    if (column := table.find(heading)) is None and heading != NONE:
        raise InputError(f"{table.source} has no column “{heading}”. It has {examples(table.header, 30)}.")
    return column


def _death_column_is_needed(table: Table, time: Heading, death: Heading) -> bool:
    """A column of survival times already holds the deaths; one of last contacts does not."""
    lacks_deaths = known_text(table.series(time.column)).isna() & known_text(table.series(death.column)).notna()
    in_years_ad = words_of(table.header[death.column])[:2] == ["year", "of"]
    needed = time.is_date or "last" in time.stem.split() or lacks_deaths.any()
    return bool(needed and death.is_date == time.is_date and not in_years_ad)


def _choose(
    table: Table, name: str, found: dict[str, list[Heading]], declared: EndpointChoice | None, report: Report
) -> EndpointColumns | None:
    settings = (declared or EndpointChoice()).model_dump()
    for role in filter(settings.get, ROLE_TITLES):
        column = require_column(table, settings[role])
        found[role] = [] if column is None else [_heading(table, column)]
    times = found["time"]
    if not settings["event_time"]:
        found["event_time"] = [h for h in found["event_time"] if times and _death_column_is_needed(table, times[0], h)]
    if not (dated := bool(times) and times[0].is_date):
        found["start"] = []
    needed = {"time", *["status"] * (not found["event_time"]), *["start"] * dated}
    ignored = settings["time"] == NONE
    if declared is None and not all(found[role] for role in needed - {"start"}):
        return None

    for role in ["time"] if ignored else list(ROLE_TITLES)[: 4 if dated else 3]:
        is_open = not ignored and (len(found[role]) > 1 or (role in needed and not found[role]))
        chosen = None if is_open else table.header[found[role][0].column] if found[role] else NONE
        report.offer(["endpoints", name, role], ROLE_TITLES[role], [*table.header, NONE], chosen)
    if ignored:
        return None
    for role, headings in found.items():
        names, what = [table.header[heading.column] for heading in headings], role.replace("_", " ")
        if len(names) > 1 or (role in needed and not names):
            raise QuestionError(
                f"{table.source}: which {f'of {examples(names)}' if names else 'column'} is the {what} of {name}?",
                how_to_declare(name, f'{role} = "{names[0] if names else "…"}"'),
            )
    only = {role: headings[0].column if headings else None for role, headings in found.items()}
    return EndpointColumns(times[0].column, only["status"], only["event_time"], only["start"])


def endpoint_columns(
    table: Table, name: str, headings: list[Heading], config: Config, report: Report
) -> EndpointColumns | None:
    others = [choice for other, choice in config.endpoints.items() if other != name]
    claimed = {table.find(column) for other in others for column in (other.time, other.status) if column}
    free = [heading for heading in headings if heading.column not in claimed]
    return _choose(table, name, _candidates(name, headings, free), config.endpoints.get(name), report)


def read_headings(table: Table) -> list[Heading]:
    return [_heading(table, column) for column, text in enumerate(table.header) if text]
