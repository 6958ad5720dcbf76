"""Some rows of a file, as columns of text: what the reader of each format gives."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from loadvane.files.options import FileError
from loadvane.files.texts import Texts, trimmed

MAX_CELLS = 50_000_000
MAX_COLUMNS = 20_000
HEAD_ROWS = 1000
BATCH_CELLS = 1_000_000


class Batch(NamedTuple):
    """The first of a file is its head: titles, header and first rows. The others have as many columns."""

    lines: NDArray[np.int32]
    columns: list[Texts]
    done: float = 0.0  # the share of the file that has been read
    decimal_point: bool = True  # whether a file of this form writes 1.234 for a little over one


def batch_of(lines: Sequence[int], rows: list[list[str]], width: int | None = None) -> Batch:
    """The last column is a spare one, for whatever a row has beyond the others."""
    width = width or max(map(len, rows), default=0) + 1
    check_width(width - 1)
    for row in rows:
        row[width - 1 :] = ["".join(row[width - 1 :])]
        row += [""] * (width - len(row))
    columns = [trimmed(pa.array(column, pa.string())) for column in zip(*rows, strict=True)]
    return Batch(np.array(lines, np.int32), columns)


def check_width(width: int) -> None:
    if width > MAX_COLUMNS:
        raise FileError(f"it has over {MAX_COLUMNS:,} columns, the limit.")
