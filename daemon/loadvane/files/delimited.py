"""The cells of a CSV file, whatever separates them."""

import csv
import io
import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from loadvane.files.batch import HEAD_ROWS, Batch, batch_of
from loadvane.files.options import FileError, ReadOptions
from loadvane.files.texts import Texts, trimmed

MAX_LINE = 1_000_000
_BATCH_BYTES = 8_000_000
_MAX_LINES_IN_A_ROW = 8


def read_delimited(path: Path, options: ReadOptions) -> Iterator[Batch]:
    try:
        file = path.open(encoding=options.encoding or "utf-8-sig")
    except LookupError:
        raise FileError(f'--encoding "{options.encoding}" is not known. Try cp1252 or utf-16.') from None
    with file:
        head = list(islice(iter(lambda: _line(file), ""), HEAD_ROWS))
        separator = options.separator or _separator(head)
        first = batch_of(*_split(head, separator, 1))._replace(decimal_point=separator == ",")
        yield first
        line, size, width = len(head) + 1, path.stat().st_size, len(first.columns)
        while block := file.read(_BATCH_BYTES) + _line(file):
            count = block.count("\n") + (not block.endswith("\n"))
            if columns := _even_columns(block, separator, count, width):
                batch = Batch(np.arange(line, line + count, dtype=np.int32), columns)
            else:
                batch = batch_of(*_split(io.StringIO(block).readlines(), separator, line), width)
            line += count
            yield batch._replace(done=os.lseek(file.fileno(), 0, os.SEEK_CUR) / size if size else 0)


def _line(file: io.TextIOBase) -> str:
    line = file.readline(MAX_LINE)
    if len(line) == MAX_LINE:
        raise FileError(f"it has a line of over {MAX_LINE:,} characters, the limit.")
    return line


def _separator(head: list[str]) -> str:
    """A comma comes last, because it is also a decimal mark."""
    lines = [line.strip() for line in head if line.strip()]
    body = lines[len(lines) // 2 :]
    for separator in "\t;|":
        if 2 * sum(len(row) > 1 for row in _split(body, separator, 1)[1]) > len(body):
            return separator
    return ","


def _even_columns(block: str, separator: str, count: int, width: int) -> list[Texts] | None:
    """The quick way, which serves if every line is one row and all are equally long."""
    with suppress(pa.ArrowInvalid):
        table = pyarrow.csv.read_csv(
            io.BytesIO(block.encode()),
            pyarrow.csv.ReadOptions(
                autogenerate_column_names=True, use_threads=False, block_size=8 * _BATCH_BYTES
            ),
            pyarrow.csv.ParseOptions(delimiter=separator),
            pyarrow.csv.ConvertOptions(column_types={f"f{n}": pa.string() for n in range(width)}),
        )
        if table.num_rows == count and table.num_columns <= width:
            columns = [trimmed(column.combine_chunks()) for column in table.columns]
            return columns + [pa.repeat("", count)] * (width - len(columns))
    return None


def _split(lines: list[str], separator: str, first_line: int) -> tuple[list[int], list[list[str]]]:
    """A quote that is never closed spoils its own line only."""
    numbers, rows, at = [], [], 0
    while at < len(lines):
        following = lines[at : at + _MAX_LINES_IN_A_ROW]
        reader = csv.reader(following, delimiter=separator, strict=True, skipinitialspace=True)
        numbers.append(first_line + at)
        try:
            rows.append(next(reader))
            at += reader.line_num
        except csv.Error:
            rows.append(lines[at].split(separator))
            at += 1
    return numbers, rows
