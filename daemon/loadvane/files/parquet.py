"""The cells of a Parquet file, under a header of its column names."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from loadvane.files.batch import BATCH_CELLS, HEAD_ROWS, Batch, check_width
from loadvane.files.texts import Texts, trimmed


def read_parquet(path: Path) -> Iterator[Batch]:
    with pyarrow.parquet.ParquetFile(path) as file:
        names = [field.name for field in file.schema_arrow if not pa.types.is_nested(field.type)]
        check_width(len(names))
        line = 1
        for rows in file.iter_batches(BATCH_CELLS // max(len(names), 1), columns=names):
            columns = [trimmed(_as_text(column).fill_null("")) for column in rows.columns]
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
