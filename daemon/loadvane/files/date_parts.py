"""Join the columns of a table that has year, month and day apart."""

import re
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from loadvane.files.batch import Batch

_PARTS = ("year", "month", "day", "hour", "minute")
_TITLE_ROWS = 50


def with_whole_dates(batches: Iterator[Batch]) -> Iterator[Batch]:
    """The year's column gets the date, and the hour's gets the minutes too. Other tables pass unchanged."""
    head = next(batches, None)
    if head is None:
        return
    tops = list(
        zip(*(pc.ascii_lower(cells[:_TITLE_ROWS]).to_pylist() for cells in head.columns), strict=True)
    )
    header = next((row for row in tops if set(_PARTS[:3]) <= set(row)), ())
    if header and any(re.search(r"\d\d[-/.]\d+[-/.]\d\d", cell) for cell in tops[-1]):
        header = ()  # the parts only repeat a column that has it all
    places = {part: header.index(part) for part in _PARTS if part in header}
    yield _joined(head, places)
    for batch in batches:
        yield _joined(batch, places)


def _joined(batch: Batch, places: dict[str, int]) -> Batch:
    columns = list(batch.columns)
    for parts, between, heading in ((_PARTS[:3], "-", "date"), (_PARTS[3:], ":", "hour")):
        if set(parts) <= set(places):
            cells = [pc.utf8_lpad(columns[places[part]], 2, "0") for part in parts]
            joined = pc.binary_join_element_wise(*cells, between)
            is_heading = pc.equal(pc.ascii_lower(cells[0]), parts[0])
            is_empty = pc.equal(columns[places[parts[0]]], "")
            columns[places[parts[0]]] = pc.if_else(is_heading, heading, pc.if_else(is_empty, "", joined))
            for part in parts[1:]:
                columns[places[part]] = pa.repeat("", len(joined))
    return batch._replace(columns=columns)
