"""What an import understood, and what it dropped and why."""

from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass
class Report:
    understood: list[str] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)

    def drop(self, source: str, names: Iterable[str], reason: str, *, shown: int = 4) -> None:
        if listed := sorted(names):
            self.count(source, len(listed), reason, f" ({examples(listed, shown)})")

    def count(self, source: str, n_dropped: int, reason: str, detail: str = "") -> None:
        if n_dropped:
            self.dropped.append(f"{source}, {reason}: {n_dropped:,}{detail}")


def examples(names: Iterable[str], limit: int = 4) -> str:
    listed = list(names)
    return ", ".join(name[:60] for name in listed[:limit]) + (", …" if len(listed) > limit else "")
