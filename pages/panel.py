"""A page is a column of panels. Each names the parameters it reads, and is redrawn only when one changes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import pandas as pd

from components.exhibit import Exhibit
from components.text import Content
from core.errors import PendingError
from pages.view import View


@dataclass(frozen=True)
class Body:
    """`numbers` is what the CSV export holds. While anything is `waiting`, the panel keeps checking.

    It is drawn again when fewer things are waiting, or when its `state` has changed.
    """

    lead: Content = None
    exhibit: Exhibit | None = None
    aside: Content = None
    below: Content = None
    numbers: pd.DataFrame | None = None
    waiting: Sequence[PendingError] = ()
    state: str = ""


@dataclass(frozen=True)
class Panel:
    """`body` may raise an `AnalysisError`, whose words then stand under the controls."""

    name: str
    title: str
    params: Sequence[str]
    body: Callable[[View], Body]
    controls: Callable[[View], list[Content]] | None = None


@dataclass(frozen=True)
class Page:
    """`header` raises an `AnalysisError` for an unknown subject. `kind` is what the subject is, if there is one."""

    path: str
    header: Callable[[View], tuple[str, Content]]
    panels: Sequence[Panel] = field(default_factory=tuple)
    kind: str = ""
