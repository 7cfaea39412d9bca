"""What an import understood, and what it dropped and why."""

from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass
class Report:
    understood: list[str] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)

    def drop(self, source: str, names: Iterable[str], reason: str) -> None:
        """`reason` continues "3 …", as in "samples without a clinical row"."""
        if listed := sorted(names):
            self.dropped.append(f"{source}: {len(listed):,} {reason} ({examples(listed)})")


def examples(names: Iterable[str], limit: int = 4) -> str:
    listed = list(names)
    return ", ".join(name[:60] for name in listed[:limit]) + (", …" if len(listed) > limit else "")
