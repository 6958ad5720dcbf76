"""Read every row of a file into arrays."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from loadvane.clock import DAY, now
from loadvane.files.batch import MAX_CELLS, Batch
from loadvane.files.channel import Floats, Ints, Mask, Smalls
from loadvane.files.clocks import MIDNIGHT, spelled
from loadvane.files.dates import objections_to, resolve_days
from loadvane.files.faults import Faults, quoted
from loadvane.files.layout import Layout
from loadvane.files.numbers import NumberReader, decimal_mark
from loadvane.files.options import FileError, ReadOptions
from loadvane.files.stamps import StampReader, from_numbers
from loadvane.files.texts import Codes, Texts, mask, translate

MAX_LABELS = 100_000
_BETWEEN_LABELS = "\x1f"
# As in Niagara's {fault,stale} and OPC's BadCommunicationError. An estimate is still a reading.
_BAD_QUALITY = re.compile(
    r"(?i)(^|[{,] ?)(bad|fault|fail|down|stale|disabled|invalid|error|offline|unreliable)"
)


@dataclass
class Rows:
    lines: Smalls
    stamps: Ints  # in UTC where `zoned`, and otherwise by the wall clock
    clocks: Smalls | None  # the part of each stamp that is since its date's midnight, if hours are numbered
    zoned: Mask
    labels: Smalls  # each a position in `label_sets`
    label_sets: list[list[str]]
    values: dict[int, Floats]  # by column
    units: dict[int, Smalls]  # by column, if any cell has one; each a position in `unit_names`
    unit_names: list[str]
    has_hour_24: bool
    date_order: str


class RowReader:
    def __init__(self, head: Batch, layout: Layout, options: ReadOptions, timezone: str, faults: Faults):
        self._layout, self._options, self._faults = layout, options, faults
        self._stamps = StampReader(timezone, numbers=True, last_hour=25 if layout.is_numbered else 24)
        self._labels, self._units = Codes(), Codes({"": 0})
        # Buffers grow in place, whereas joining many arrays would need the memory twice.
        self._buffers: dict[str | int, tuple[bytearray, np.dtype[Any]]] = {}
        self._unit_parts: defaultdict[int, dict[int, Smalls]] = defaultdict(dict)  # by column and first row
        self._count, self._last_date = 0, ""
        first_cells = (head.columns[at][layout.first_row :][:100].to_pylist() for at in layout.values)
        usual = decimal_mark(cell for cells in first_cells for cell in cells)
        self._numbers = {
            at: NumberReader(layout.names[at], options.decimal, usual, head.decimal_point)
            for at in layout.values
        }
        self.add(Batch(head.lines[layout.first_row :], [cells[layout.first_row :] for cells in head.columns]))

    def add(self, batch: Batch) -> None:
        if not len(batch.lines):
            return
        layout = self._layout
        texts = self._stamp_texts(batch)
        if layout.suffixes:
            texts = pc.binary_join_element_wise(texts, *(batch.columns[at] for at in layout.suffixes), " ")
        stamps = self._stamps.read(texts)
        overlong = _any_filled(batch.columns[len(layout.names) :], len(batch.lines))
        self._faults.add(overlong, batch.lines, "", lambda _: "it has more cells than the header")
        if not stamps.readable.all():
            timeless = ~stamps.readable & _any_filled((batch.columns[at] for at in layout.values), len(texts))
            timeless &= ~mask(pc.equal(batch.columns[layout.values[0]], layout.names[layout.values[0]]))
            name = layout.names[layout.time]
            self._faults.add(timeless, batch.lines, name, lambda at: f"{quoted(texts[at])} is not a time")
        keep = stamps.readable & ~overlong
        lines = batch.lines[keep]
        columns = batch.columns if keep.all() else [cells.filter(keep) for cells in batch.columns]
        self._append("lines", lines)
        for name in ("dates", "clocks", "zoned"):
            self._append(name, getattr(stamps, name)[keep])
        labels = [columns[at] for at in layout.labels] or [pa.repeat("", len(lines))]
        self._append("labels", self._labels.of(pc.binary_join_element_wise(*labels, _BETWEEN_LABELS)))
        for at in layout.values:
            self._add_values(at, columns, lines)
        self._count += len(lines)
        if self._count * (1 if layout.is_export else len(layout.values)) > MAX_CELLS:
            raise FileError(f"it has over {MAX_CELLS:,} readings, the limit. Split it, and import each part.")
        if len(self._labels) > MAX_LABELS:
            raise FileError(
                f"it names over {MAX_LABELS:,} series. Give --id-column with the one that counts."
            )

    def finish(self) -> Rows:
        if not self._count:
            raise FileError("\n  ".join(["it has no readings.", *self._faults.describe()]))
        lines, dates, texts = self._take("lines"), self._take("dates"), list(self._stamps.dates)
        days, order = resolve_days(texts, self._options.date_order, dates, lines)
        objections = objections_to(days, now() // DAY)
        possible = (objections == "")[dates]
        self._faults.add(
            ~possible,
            lines,
            self._layout.names[self._layout.time],
            lambda at: f"{quoted(texts[dates[at]])} is {objections[dates[at]]}",
        )
        keep = slice(None) if possible.all() else possible
        stamps = (days * DAY)[dates]
        clocks = self._take("clocks")
        stamps += clocks
        return Rows(
            lines[keep],
            stamps[keep],
            clocks[keep] if self._layout.is_numbered else None,
            self._take("zoned")[keep],
            self._take("labels")[keep],
            [text.split(_BETWEEN_LABELS) for text in self._labels],
            {at: self._take(at)[keep] for at in self._layout.values},
            {at: self._join_units(at)[keep] for at in list(self._unit_parts)},
            list(self._units),
            self._stamps.has_hour_24,
            order,
        )

    def _stamp_texts(self, batch: Batch) -> Texts:
        dates = batch.columns[self._layout.time]
        if self._layout.clock is None:
            return dates
        if self._layout.dates_carry:
            written = pa.concat_arrays(
                [pa.array([self._last_date]), pc.if_else(pc.equal(dates, ""), None, dates)]
            )
            dates = pc.fill_null_forward(written)[1:]
            self._last_date = dates[-1].as_py()
        days, clocks = dates.dictionary_encode(), batch.columns[self._layout.clock].dictionary_encode()
        bare = pc.replace_substring_regex(from_numbers(days.dictionary), MIDNIGHT, "")
        times = pa.array([spelled(cell, self._layout.clock_style) for cell in clocks.dictionary.to_pylist()])
        return pc.binary_join_element_wise(bare.take(days.indices), times.take(clocks.indices), " ")

    def _add_values(self, column: int, columns: list[Texts], lines: Smalls) -> None:
        cells, name = columns[column], self._layout.names[column]
        values, bad, units = self._numbers[column].read(cells, lines)
        self._faults.add(bad, lines, name, lambda at: f"{quoted(cells[at])} is not a number")
        if column in self._layout.quality_columns and len(lines):
            status = columns[self._layout.quality_columns[column]]
            marked = translate(status, lambda text: bool(_BAD_QUALITY.search(text)), bool) & ~np.isnan(values)
            self._faults.add(marked, lines, name, lambda at: f"its status is {quoted(status[at])}")
            values = np.where(marked, np.nan, values)
        self._append(column, values)
        if column in self._layout.unit_columns:
            beside = columns[self._layout.unit_columns[column]]
            units = beside if units is None else pc.if_else(pc.equal(units, ""), beside, units)
        if units is not None and (codes := self._units.of(units)).any():
            self._unit_parts[column][self._count] = codes

    def _append(self, name: str | int, part: NDArray[Any]) -> None:
        self._buffers.setdefault(name, (bytearray(), part.dtype))[0].extend(part.tobytes())

    def _take(self, name: str | int) -> NDArray[Any]:
        return np.frombuffer(*self._buffers.pop(name))

    def _join_units(self, column: int) -> Smalls:
        units = np.zeros(self._count, np.int32)
        for first, codes in self._unit_parts.pop(column).items():
            units[first : first + len(codes)] = codes
        return units


def _any_filled(columns: Iterable[Texts], length: int) -> Mask:
    filled = np.zeros(length, bool)
    for cells in columns:
        filled |= mask(pc.not_equal(cells, ""))
    return filled
