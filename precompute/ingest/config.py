"""cohort.toml: what the files themselves cannot say."""

import tomllib
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from core.atlas.text_files import read_text
from core.errors import InputError

DAYS_PER = {"days": 1.0, "weeks": 7.0, "months": 365.25 / 12, "years": 365.25}

TimeUnit = Annotated[
    Literal["days", "weeks", "months", "years"], BeforeValidator(lambda unit: str(unit).lower().removesuffix("s") + "s")
]
Values = Annotated[
    list[str], BeforeValidator(lambda given: [str(value) for value in (given if isinstance(given, list) else [given])])
]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class EndpointChoice(Section):
    """`event` lists the status values that mean an event; all others are censored."""

    time: str | None = None
    unit: TimeUnit | None = None
    status: str | None = None
    event: Values | None = None


class Config(Section):
    name: str | None = None
    title: str | None = None
    cancer: str | None = None
    tissue: str | None = None
    citation: str | None = None
    time_origin: str | None = None
    time_unit: TimeUnit | None = None
    default_endpoint: str | None = None
    columns: dict[Literal["patient", "age", "sex", "stage", "grade"], str] = {}
    known_at_time_zero: list[str] = []
    endpoints: dict[str, EndpointChoice] = {}
    units: dict[str, str] = {}


def read_config(path: Path | None, **overrides: str | None) -> Config:
    source = path.name if path else "The options"
    try:
        settings = tomllib.loads(read_text(path)) if path else {}
        return Config.model_validate(settings | {name: value for name, value in overrides.items() if value})
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{source} is not valid TOML: {error}.") from error
    except ValidationError as error:
        problem = error.errors()[0]
        remedy = problem["msg"]
        if problem["type"] == "extra_forbidden":
            section = Config if len(problem["loc"]) == 1 else EndpointChoice
            remedy = f"no such setting. The settings here are {', '.join(section.model_fields)}"
        raise InputError(f"{source}, “{'.'.join(map(str, problem['loc']))}”: {remedy}.") from error
