"""Tables and progress bars. Whatever is printed here is plain text, never markup."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import msgspec
from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table


def say(text: str = "") -> None:
    print(_printable(text), flush=True)


def print_json(value: object) -> None:
    print(msgspec.json.format(msgspec.json.encode(value).decode()))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in rows:
        table.add_row(*("" if cell is None else _printable(str(cell)) for cell in row))
    width = None if sys.stdout.isatty() else 200
    Console(markup=False, emoji=False, highlight=False, width=width).print(table)


@contextmanager
def progress_bars() -> Iterator[Callable[[str, float], None]]:
    """Gives a function that takes the name of a stage and the share of it that is done."""
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    with Progress(*columns, TimeElapsedColumn(), console=Console(stderr=True)) as bars:

        def show(stage: str, share: float) -> None:
            known = (task.id for task in bars.tasks if task.description == stage)
            task = next(known, None)
            bars.update(bars.add_task(stage, total=1) if task is None else task, completed=share)

        yield show


def _printable(text: str) -> str:
    # Names and payloads come from strangers, and must not steer the terminal.
    return "".join(c if c.isprintable() or c == "\n" else "?" for c in text)
