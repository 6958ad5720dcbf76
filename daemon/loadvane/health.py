"""What the daemon's long-running parts have in common."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from threading import Event
from typing import Protocol


@dataclass(frozen=True)
class Health:
    problem: str | None = None  # in plain words, and free of secrets
    figures: Mapping[str, float] = field(default_factory=dict)
    is_stalled: bool = False  # it lives but gets nowhere, which a restart may mend


class Part(Protocol):
    """Runs on a thread of its own, with its own connection to the store."""

    name: str

    def run(self, stop: Event) -> None:
        """Work until `stop` is set, then return within seconds. A bug in it ends the daemon."""

    def health(self) -> Health:
        """May be called from any thread."""
