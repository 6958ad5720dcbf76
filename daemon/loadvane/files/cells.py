"""The cells of a CSV, Excel or Parquet file, as text, a batch of rows at a time."""

import zipfile
from collections.abc import Generator
from pathlib import Path

import pyarrow as pa
from python_calamine import CalamineError

from loadvane.files.batch import Batch
from loadvane.files.delimited import read_delimited
from loadvane.files.options import FileError, ReadOptions
from loadvane.files.parquet import read_parquet
from loadvane.files.workbook import read_workbook

MAX_BYTES = 2_000_000_000
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PARQUET = (".parquet", ".pq")
SUFFIXES = (".csv", ".tsv", *_WORKBOOKS, *_PARQUET)  # any other file is read as text


def read_cells(path: Path, options: ReadOptions) -> Generator[Batch, None, None]:
    suffix = path.suffix.lower()
    try:
        if path.stat().st_size > MAX_BYTES:
            raise FileError(f"it is over {MAX_BYTES:,} bytes, the limit. Split it, and import each part.")
        if suffix in _WORKBOOKS:
            yield from read_workbook(path, options)
        elif suffix in _PARQUET:
            yield from read_parquet(path)
        else:
            yield from read_delimited(path, options)
    except UnicodeError:
        raise FileError(
            f"it is not {options.encoding or 'UTF-8'} text. Save it as CSV UTF-8, or name its encoding: "
            "--encoding cp1252 for Excel's plain CSV, --encoding utf-16 for its Unicode text."
        ) from None
    except (CalamineError, zipfile.BadZipFile) as error:
        raise FileError(f"it cannot be opened as a workbook ({error}). Save or export it again.") from None
    except (OSError, pa.ArrowException) as error:
        raise FileError(f"{getattr(error, 'strerror', None) or error}.") from None
