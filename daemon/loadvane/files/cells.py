"""The cells of a CSV, Excel or Parquet file, as text, a batch of rows at a time."""

import csv
import fnmatch
import io
import os
import re
import zipfile
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import reduce
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet
from numpy.typing import NDArray
from python_calamine import CalamineError, CalamineWorkbook

from loadvane.files.options import FileError, ReadOptions

MAX_BYTES = 2_000_000_000
MAX_WORKBOOK_BYTES = 500_000_000  # once unzipped, because a sheet is read whole
MAX_CELLS = 50_000_000
MAX_COLUMNS = 20_000
MAX_LINE = 1_000_000
HEAD_ROWS = 1000
_BATCH_BYTES = 8_000_000
_BATCH_CELLS = 1_000_000
_MAX_LINES_IN_A_ROW = 8
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

Texts = Any  # an Arrow array of strings, without nulls


class Batch(NamedTuple):
    """The first of a file is its head: titles, header and first rows. The others have as many columns."""

    lines: NDArray[np.int32]
    columns: list[Texts]
    done: float = 0.0  # the share of the file that has been read
    decimal_point: bool = True  # whether a file of this form writes 1.234 for a little over one


def read_cells(path: Path, options: ReadOptions) -> Generator[Batch, None, None]:
    suffix = path.suffix.lower()
    read = _workbook if suffix in _WORKBOOKS else _parquet if suffix in (".parquet", ".pq") else _text
    try:
        if path.stat().st_size > MAX_BYTES:
            raise FileError(f"it is over {MAX_BYTES:,} bytes, the limit. Split it, and import each part.")
        yield from read(path, options)
    except UnicodeError:
        raise FileError(
            f"it is not {options.encoding or 'UTF-8'} text. Save it as CSV UTF-8, or name its encoding: "
            "--encoding cp1252 for Excel's plain CSV, --encoding utf-16 for its Unicode text."
        ) from None
    except (OSError, CalamineError, zipfile.BadZipFile, pa.ArrowException) as error:
        raise FileError(f"{getattr(error, 'strerror', None) or error}.") from None


def _text(path: Path, options: ReadOptions) -> Iterator[Batch]:
    try:
        file = path.open(encoding=options.encoding or "utf-8-sig")
    except LookupError:
        raise FileError(f'--encoding "{options.encoding}" is not known. Try cp1252 or utf-16.') from None
    with file:
        head = list(islice(iter(lambda: _line(file), ""), HEAD_ROWS))
        separator = options.separator or _separator(head)
        first = _batch(*_split(head, separator, 1))._replace(decimal_point=separator == ",")
        yield first
        line, size, width = len(head) + 1, path.stat().st_size, len(first.columns)
        while block := file.read(_BATCH_BYTES) + _line(file):
            count = block.count("\n") + (not block.endswith("\n"))
            if columns := _even_columns(block, separator, count, width):
                batch = Batch(np.arange(line, line + count, dtype=np.int32), columns)
            else:
                batch = _batch(*_split(io.StringIO(block).readlines(), separator, line), width)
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
            columns = [_trim(column.combine_chunks()) for column in table.columns]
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


def _batch(lines: Sequence[int], rows: list[list[str]], width: int | None = None) -> Batch:
    """The last column is a spare one, for whatever a row has beyond the others."""
    width = width or max(map(len, rows), default=0) + 1
    _check_width(width - 1)
    for row in rows:
        row[width - 1 :] = ["".join(row[width - 1 :])]
        row += [""] * (width - len(row))
    columns = [_trim(pa.array(column, pa.string())) for column in zip(*rows, strict=True)]
    return Batch(np.array(lines, np.int32), columns)


def _trim(cells: Texts) -> Texts:
    return pc.utf8_trim(cells, ' \t\n\0"\xa0\ufeff')


def _check_width(width: int) -> None:
    if width > MAX_COLUMNS:
        raise FileError(f"it has over {MAX_COLUMNS:,} columns, the limit.")


def _workbook(path: Path, options: ReadOptions) -> Iterator[Batch]:
    size = path.stat().st_size
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
            _check_extent(archive)
    if size > MAX_WORKBOOK_BYTES:
        raise FileError(f"unzipped, it is over {MAX_WORKBOOK_BYTES:,} bytes, the limit. Save it as CSV.")
    with CalamineWorkbook.from_path(path) as workbook:
        sheet = workbook.get_sheet_by_name(_sheet_name(workbook, options.sheet), load_merged_cells=False)
        rows = ([_cell_text(cell) for cell in row] for row in (sheet.iter_rows() if sheet.height else ()))
        line, size = 1, HEAD_ROWS
        while some := list(islice(rows, size)):
            yield _batch(range(line, line + len(some)), some)._replace(done=line / (sheet.total_height + 1))
            line, size = line + len(some), _BATCH_CELLS // sheet.width


def _check_extent(archive: zipfile.ZipFile) -> None:
    """Room is made for every cell up to the last that is used, however small the file."""
    for name in fnmatch.filter(archive.namelist(), "xl/worksheets/*.xml"):
        with archive.open(name) as sheet:
            corner = re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', sheet.read(4096))
        columns = (
            reduce(lambda number, letter: 26 * number + letter - ord("@"), corner[1], 0) if corner else 0
        )
        if corner and columns * int(corner[2]) > MAX_CELLS:
            last = (corner[1] + corner[2]).decode()
            raise FileError(f"a sheet reaches {last}, which is over {MAX_CELLS:,} cells, the limit.")


def _sheet_name(workbook: CalamineWorkbook, wanted: str | None) -> str:
    names = workbook.sheet_names
    if wanted is None and len(names) > 1:
        # A sheet of notes, or one that was left empty, is no rival to the one with the readings.
        heights = {name: workbook.get_sheet_by_name(name, load_merged_cells=False).height for name in names}
        names = [name for name in names if heights[name] >= min(max(heights.values()), 24)]
    if wanted is None and len(names) == 1:
        return names[0]
    if wanted not in names:
        raise FileError(f"say which sheet to read. Give --sheet with one of: {', '.join(names)}.")
    return wanted


def _cell_text(cell: object) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, datetime):  # a time that a formula made is often a hair short of the second
        return f"{cell + timedelta(seconds=0.5):%Y-%m-%d %H:%M:%S}"
    if isinstance(cell, timedelta):  # as 24:00 is
        return "{}:{:02}".format(*divmod(round(cell.total_seconds() / 60), 60))
    return str(cell)


def _parquet(path: Path, options: ReadOptions) -> Iterator[Batch]:
    with pyarrow.parquet.ParquetFile(path) as file:
        names = [field.name for field in file.schema_arrow if not pa.types.is_nested(field.type)]
        _check_width(len(names))
        line = 1
        for rows in file.iter_batches(_BATCH_CELLS // max(len(names), 1), columns=names):
            columns = [_trim(_as_text(column).fill_null("")) for column in rows.columns]
            if line == 1:
                columns = [pa.concat_arrays([pa.array([n]), c]) for n, c in zip(names, columns, strict=True)]
            lines = np.arange(line, line + len(columns[0]), dtype=np.int32)
            for part in (slice(HEAD_ROWS), slice(HEAD_ROWS, None)):
                yield Batch(lines[part], [column[part] for column in columns], line / file.metadata.num_rows)
            line += len(lines)


def _as_text(column: Any) -> Texts:
    if pa.types.is_timestamp(column.type) and column.type.tz:
        return pc.binary_join_element_wise(
            column.cast(pa.timestamp(column.type.unit)).cast("string"), "Z", ""
        )
    return column.cast(pa.int8() if pa.types.is_boolean(column.type) else column.type).cast("string")


def mask(flags: Any) -> NDArray[np.bool_]:
    return np.asarray(flags.fill_null(False), bool)


def translate(cells: Texts, meaning: Callable[[str], Any], dtype: Any) -> NDArray[Any]:
    """The meaning of each cell, which is worked out once for each distinct text."""
    encoded = cells.dictionary_encode()
    meanings = np.array([meaning(text) for text in encoded.dictionary.to_pylist()], dtype)
    return meanings[np.asarray(encoded.indices)]  # type: ignore[no-any-return]


class Codes(dict[str, int]):
    """Numbers each distinct text as it is first met."""

    def __missing__(self, text: str) -> int:
        return self.setdefault(text, len(self))

    def of(self, cells: Texts) -> NDArray[np.int32]:
        return translate(cells, self.__getitem__, np.int32)
