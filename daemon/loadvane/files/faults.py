"""The cells that could not be read."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from loadvane.files.channel import Mask

MAX_SHOWN = 10


@dataclass
class Faults:
    count: int = 0
    _first: list[tuple[int, str]] = field(default_factory=list)

    def add(self, bad: Mask, lines: NDArray[Any], column: str, explain: Callable[[int], str]) -> None:
        """`explain` is given the position of a bad cell."""
        positions = np.flatnonzero(bad)
        self.count += len(positions)
        place = f', column "{column}"' if column else ""
        found = [(int(lines[at]), f"{place}: {explain(at)}") for at in positions[:MAX_SHOWN].tolist()]
        self._first = sorted({*self._first, *found})[:MAX_SHOWN]

    def describe(self) -> list[str]:
        shown = [f"line {line}{fault}" for line, fault in self._first]
        more = self.count - len(shown)
        return [*shown, f"and {more:,} more"] if more else shown


def quoted(cell: object) -> str:
    text = str(cell)
    return f'"{text}"' if len(text) <= 60 else f'"{text[:57]}..."'
