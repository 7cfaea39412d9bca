"""Which columns of a clinical table make up each survival endpoint."""

import re
from dataclasses import dataclass

from core.errors import InputError
from precompute.ingest.cells import known_text
from precompute.ingest.config import NONE, Config, EndpointChoice
from precompute.ingest.dates import holds_dates
from precompute.ingest.heads import key_of, words_of
from precompute.ingest.report import QuestionError, Report, examples
from precompute.ingest.status import DEATH, MAX_LABELS, how_to_declare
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
SURVIVAL_STEMS = BARE_TIME_STEMS[:3]
BARE_STATUS_STEMS = (*BARE_TIME_STEMS, "vital", *DEATH_STEMS)
LAST_CONTACT = re.compile(r"(.* )?last (follow|contact|seen|visit|fu|news).*|end( follow ?up)?")
LAST_ALIVE = re.compile(r"last (known )?alive")
ORIGIN = re.compile(
    r"diagnos|\bdx\b|surg|operat|resect|biops|enrol|random|inclu|entry|start|baseline|index|present|regist"
)
LATER_START = re.compile(r"relaps|recur|progress|metast|second|line|therap|treat|chemo|radi|last|death")
NUMBER_WORDS = {"one", "two", "three", "five", "six", "ten"}
MIN_DEATH_SHARE = 0.9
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
    of_death: bool


@dataclass(frozen=True)
class EndpointColumns:
    """With an `event_time`, `time` serves those without the event. With a `start`, both are dates."""

    time: int
    status: int | None
    event_time: int | None
    start: int | None
    time_holds_events: bool

    @property
    def used(self) -> list[int]:
        return [column for column in (self.start, self.time, self.event_time, self.status) if column is not None]


def _is_span(heading: str, words: list[str], place: int) -> bool:
    """As in "5-year", "10 years" and "day 0", but not in "OS2_months"."""
    before, word, after = ["", *words, ""][place : place + 3]
    numbers = {key for key in key_of(heading).split("_") if key.isdecimal() and len(key) < 4} | NUMBER_WORDS
    return before in numbers - {"1"} if word.endswith("s") else before in numbers or after in numbers


def named_unit(heading: str) -> str | None:
    """None unless one unit stands out: by its brackets, or else as the plural or the only whole word."""
    words, bracketed = words_of(heading), re.findall(r"[(\[]\W*(?:in )?(\w+)\W*[)\]]", heading.lower())
    doubts = {
        word: (word not in bracketed, not word.endswith("s"), len(word) == 1)
        for place, word in enumerate(words)
        if word in UNIT_WORDS and (word in bracketed or not _is_span(heading, words, place))
    }
    units = {UNIT_WORDS[word] for word, doubt in doubts.items() if doubt == min(doubts.values())}
    return units.pop() if len(units) == 1 else None


def _heading(table: Table, column: int) -> Heading:
    words, is_date = words_of(table.header[column]), holds_dates(table, column)
    timed = not {*UNIT_WORDS, "time"}.isdisjoint(words)
    is_time = is_date or timed or "date" in words
    if not is_time and not STATUS_WORDS & set(words):  # "OS" or "survival" can head either
        is_time = known_text(table.series(column)).str.lower().nunique() > 4
    stem = " ".join(word for word in words if word not in FILLERS)
    is_date = is_date or ("date" in words and not timed)
    of_death = bool({*DEATH_STEMS, "dod"} & set(words)) and (is_date or timed or stem in DEATH_STEMS)
    return Heading(column, stem, is_time, is_date, of_death and words[:2] != ["year", "of"])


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
            deaths = [h for h in timed if h.of_death and h not in times]
    starts = [
        h
        for h in headings
        if h.is_date and ORIGIN.search(h.stem) and not LATER_START.search(h.stem.replace("baseline", ""))
    ]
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
    """A column of survival times already holds the deaths; one of follow-up may stop at the last visit."""
    deaths = known_text(table.series(death.column))
    if deaths.dropna().str.fullmatch(r"[01]|yes|no|true|false", case=False).all():  # as in "death within 5 years"
        return False
    lacks_deaths = bool((known_text(table.series(time.column)).isna() & deaths.notna()).any())
    comparable = death.is_date == time.is_date
    return "last" in time.stem.split() or (comparable and (time.stem not in SURVIVAL_STEMS or lacks_deaths))


def _says_dead_or_alive(table: Table, column: int) -> bool:
    labels = known_text(table.series(column)).dropna().str.lower().unique()
    return len(labels) <= MAX_LABELS and any(re.match(rf"(\d:)?({DEATH}|alive|living)\b", label) for label in labels)


def _rival_statuses(table: Table, status: int, deaths: list[Heading]) -> list[Heading]:
    """A bare "event" may count relapses too. It does if other columns know of clearly fewer deaths."""
    n_events = table.series(status).str.fullmatch(r"1(\.0)?|true|yes", case=False).sum()
    worded = [column for column in range(len(table.header)) if column != status and _says_dead_or_alive(table, column)]
    n_deaths = {column: table.series(column).str.contains(DEATH, case=False).sum() for column in worded}
    if "event" in words_of(table.header[status]):
        n_deaths |= {death.column: known_text(table.series(death.column)).count() for death in deaths}
    return [_heading(table, column) for column, n in n_deaths.items() if 0 < n < MIN_DEATH_SHARE * n_events]


class NoStartError(QuestionError):
    """An endpoint's dates have no one start."""


def _choose(
    table: Table, name: str, found: dict[str, list[Heading]], declared: EndpointChoice | None, report: Report
) -> EndpointColumns | None:
    settings = (declared or EndpointChoice()).model_dump()
    for role in filter(settings.get, ROLE_TITLES):
        column = require_column(table, settings[role])
        found[role] = [] if column is None else [_heading(table, column)]
    times, deaths = found["time"], found["event_time"]
    if not settings["event_time"]:
        found["event_time"] = [h for h in found["event_time"] if times and _death_column_is_needed(table, times[0], h)]
    if found["event_time"] and not found["status"] and not settings["status"]:
        found["status"] = [_heading(table, i) for i in range(len(table.header)) if _says_dead_or_alive(table, i)]
    if name == "OS" and not settings["status"] and len(found["status"]) == 1 and not found["status"][0].stem:
        found["status"] += _rival_statuses(table, found["status"][0].column, deaths)
    if settings["start"] and not settings["event_time"]:
        found["event_time"] = [heading for heading in found["event_time"] if heading not in found["start"]]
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
            raise (NoStartError if role == "start" and declared is None else QuestionError)(
                f"{table.source}: which {f'of {examples(names)}' if names else 'column'} is the {what} of {name}?",
                how_to_declare(name, f'{role} = "{names[0] if names else "…"}"'),
            )
    holds_events = times[0].stem in SURVIVAL_STEMS or times[0].of_death
    found["status"] = [heading for heading in found["status"] if heading not in found["event_time"]]
    only = {role: headings[0].column if headings else None for role, headings in found.items()}
    return EndpointColumns(times[0].column, only["status"], only["event_time"], only["start"], holds_events)


def endpoint_columns(
    table: Table, name: str, headings: list[Heading], config: Config, report: Report
) -> EndpointColumns | None:
    others = [choice for other, choice in config.endpoints.items() if other != name]
    claimed = {table.find(column) for other in others for column in (other.time, other.status) if column}
    free = [heading for heading in headings if heading.column not in claimed]
    return _choose(table, name, _candidates(name, headings, free), config.endpoints.get(name), report)


def read_headings(table: Table) -> list[Heading]:
    return [_heading(table, column) for column, text in enumerate(table.header) if text]
