"""Tables and progress bars. Whatever is printed here is plain text, never markup."""

import shutil
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import msgspec

_NARROWEST_WRAP = 30


def say(text: str = "") -> None:
    print(_printable(text), flush=True)


def print_json(value: object) -> None:
    print(msgspec.json.format(msgspec.json.encode(value).decode()))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """At a terminal, the last column is wrapped to fit."""
    from tabulate import tabulate  # rich takes a third of a second over a fleet's meters

    cells = [["" if cell is None else _printable(str(cell)) for cell in row] for row in rows]
    if sys.stdout.isatty():
        *before, _ = zip((f"{heading}  " for heading in headings), *cells, strict=True)
        taken = sum(max(len(line) for cell in column for line in cell.split("\n")) + 2 for column in before)
        width = max(shutil.get_terminal_size().columns - taken, _NARROWEST_WRAP)
        cells = [[*others, textwrap.fill(last, width)] for *others, last in cells]
    print(tabulate(cells, headings, disable_numparse=True), flush=True)


@contextmanager
def progress_bars() -> Iterator[Callable[[str, float], None]]:
    """Gives a function that takes the name of a stage and the share of it that is done."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    with Progress(*columns, TimeElapsedColumn(), console=Console(stderr=True)) as bars:

        def show(stage: str, share: float) -> None:
            known = (task.id for task in bars.tasks if task.description == stage)
            task = next(known, None)
            bars.update(bars.add_task(stage, total=1) if task is None else task, completed=share)

        yield show


def _printable(text: str) -> str:
    # Names and payloads come from strangers, and must not steer the terminal.
    return text if text.isprintable() else "".join(c if c.isprintable() or c == "\n" else "?" for c in text)
