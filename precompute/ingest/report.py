"""What an import understood, what it dropped and why, and which of its choices a user can change."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from core.atlas.uploads import Decision
from core.errors import InputError

MAX_LISTED = 500


class QuestionError(InputError):
    """The files leave a choice open. The data page asks the `question` beside a menu; a terminal adds the `cure`."""

    def __init__(self, question: str, cure: str) -> None:
        super().__init__(f"{question} {cure}")
        self.question = question


@dataclass
class Report:
    """`names` lists, for a line of the report, the names that it has room for only a few of."""

    understood: list[str] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)
    names: dict[str, list[str]] = field(default_factory=dict)
    decisions: list[Decision] = field(default_factory=list)

    def drop(self, source: str, names: Iterable[str], reason: str, *, shown: int = 4) -> None:
        if listed := sorted(names):
            self.count(source, len(listed), reason, f" ({examples(listed, shown)})")
            self._list(self.dropped[-1], listed, shown)

    def count(self, source: str, n_dropped: int, reason: str, detail: str = "") -> None:
        if n_dropped:
            self.dropped.append(f"{source}, {reason}: {n_dropped:,}{detail}")

    def note(self, source: str, names: Iterable[str], what: str, *, shown: int = 4) -> None:
        if listed := sorted(names):
            self.understood.append(f"{source}, {what}: {len(listed):,} ({examples(listed, shown)})")
            self._list(self.understood[-1], listed, shown)

    def _list(self, line: str, names: list[str], shown: int) -> None:
        if len(names) > shown:
            self.names[line] = [*names[:MAX_LISTED], *["…"] * (len(names) > MAX_LISTED)]

    def offer(self, setting: Sequence[str], title: str, options: Iterable[str], chosen: str | list[str] | None) -> None:
        """`setting` is a path into cohort.toml. A list is `chosen` where several can be; None leaves it open."""
        self.decisions.append(Decision(list(setting), title, list(dict.fromkeys(filter(None, options))), chosen))


def examples(names: Iterable[str], limit: int = 4) -> str:
    listed = list(names)
    return ", ".join(name[:60] for name in listed[:limit]) + (", …" if len(listed) > limit else "")
