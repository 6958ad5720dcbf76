"""The cells of one sheet of a workbook."""

import fnmatch
import re
import zipfile
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import reduce
from itertools import islice
from pathlib import Path

from python_calamine import CalamineWorkbook

from loadvane.files.batch import BATCH_CELLS, HEAD_ROWS, MAX_CELLS, Batch, batch_of
from loadvane.files.options import FileError, ReadOptions

MAX_WORKBOOK_BYTES = 500_000_000  # once unzipped, because a sheet is read whole


def read_workbook(path: Path, options: ReadOptions) -> Iterator[Batch]:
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
            yield batch_of(range(line, line + len(some)), some)._replace(done=line / (sheet.total_height + 1))
            line, size = line + len(some), BATCH_CELLS // sheet.width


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
