"""Numbers as people write them: with either decimal mark, grouped thousands, or a unit."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from loadvane.files.channel import Floats, Mask, Smalls
from loadvane.files.options import DecimalMark, FileError
from loadvane.files.texts import Texts, mask

BLANKS = frozenset(
    ("", "-", "--", "---", "\N{EN DASH}", "?", "n/a", "na", "#n/a", "nan", "null", "none", "\\n")
) | {"unknown", "unavailable", "no data", "missing"}
_SPACES = "' \xa0\u202f\u2009\u2019"
_NUMBER = (
    f"^'?(?P<number>[-+\u2212]?(?:[0-9][0-9.,{_SPACES}]*[0-9]|[0-9]|[.,][0-9]+)\\.?(?:[eE][-+]?[0-9]+)?)"
    "[ \xa0\u202f]*(?P<unit>(?:[A-Za-z%°ºµ].{0,30})?)$"
)
NUMBER = re.compile(_NUMBER)
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_EVIDENCE = 1000  # cells; only the first count, so that later rows cannot change how earlier ones are read
_SIGNS: dict[DecimalMark, tuple[str, str]] = {"point": (".", ","), "comma": (",", ".")}


class Numbers(NamedTuple):
    values: Floats  # NaN where blank or bad
    bad: Mask
    units: Texts | None  # what follows each number, if anything follows any


def decimal_mark(cells: Iterable[str]) -> DecimalMark | None:
    """The mark that most of these cells show, leaving out those, such as 1,234, that suit both."""
    votes: Counter[DecimalMark] = Counter()
    for cell in cells:
        match = NUMBER.match(cell)
        marks = re.findall("[.,]", match["number"]) if match else []
        if match and marks and not _EITHER_WAY.fullmatch(match["number"]):
            only_groups = marks.count(marks[-1]) > 1
            votes["point" if (marks[-1] == ".") != only_groups else "comma"] += 1
    return votes.most_common(1)[0][0] if votes else None


class NumberReader:
    """Reads one column. It settles the decimal mark at the first cells that have one."""

    def __init__(self, name: str, given: DecimalMark | None, elsewhere: DecimalMark | None, point: bool):
        self._name, self._mark, self._elsewhere, self._point_is_usual = name, given, elsewhere, point

    def read(self, cells: Texts, lines: Smalls) -> Numbers:
        self._mark = self._mark or self._find_mark(cells, lines)
        decimal, group = _SIGNS[self._mark or "point"]
        blank = pc.is_in(pc.ascii_lower(cells), pa.array(BLANKS))
        cells = pc.if_else(blank, None, cells)
        values, units = _plain(cells, decimal), None
        if values is None:
            parts = pc.extract_regex(_with_leading_minus(cells), _NUMBER)
            values, units = _grouped(parts.field("number"), decimal, group), parts.field("unit")
        readable = np.isfinite(values)
        return Numbers(np.where(readable, values, np.nan), ~readable & ~mask(blank), units)

    def _find_mark(self, cells: Texts, lines: Smalls) -> DecimalMark | None:
        marked = np.flatnonzero(mask(pc.match_substring_regex(cells, "[.,][0-9]")))[:_EVIDENCE]
        texts = cells.take(marked).to_pylist()
        if mark := decimal_mark(texts):
            return mark
        for line, text in zip(lines[marked], texts, strict=True):
            if not NUMBER.match(text):
                continue
            if self._elsewhere or (self._point_is_usual and "," not in text):
                return self._elsewhere or "point"
            raise FileError(
                f'line {line}, column "{self._name}": "{text}" may have a decimal mark or a thousands '
                "separator. Give --decimal point or --decimal comma."
            )
        return None


def _plain(cells: Texts, decimal: str) -> Floats | None:
    """The quick way, which serves if every cell is a bare number."""
    if decimal == ",":
        cells = pc.replace_substring(pc.replace_substring(cells, ".", "x"), ",", ".")
    with suppress(pa.ArrowInvalid):
        return np.asarray(cells.cast(pa.float64()), float)
    return None


def _with_leading_minus(cells: Texts) -> Texts:
    """Accounts write -5 as (5), and some programs as 5-."""
    if not (pc.any(pc.ends_with(cells, ")")).as_py() or pc.any(pc.ends_with(cells, "-")).as_py()):
        return cells
    return pc.replace_substring_regex(cells, r"^(?:\((\d.*)\)|(\d.*)-)$", r"-\1\2")


def _grouped(numbers: Texts, decimal: str, group: str) -> Floats:
    gap = f"[{group}{_SPACES}]"
    whole = rf"(\d*|[1-9]\d{{0,2}}({gap}\d{{2,3}})*{gap}\d{{3}})"
    valid = pc.match_substring_regex(numbers, rf"^[-+{chr(0x2212)}]?{whole}([{decimal}]\d*)?([eE].*)?$")
    numbers = pc.if_else(pc.and_(valid, pc.not_equal(numbers, "")), numbers, None)
    numbers = pc.replace_substring(pc.replace_substring_regex(numbers, gap, ""), "\u2212", "-")
    return np.asarray(pc.replace_substring(numbers, decimal, ".").cast(pa.float64()), float)
