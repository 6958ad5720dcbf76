"""What a user may say about a file, where the file does not say it itself."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from loadvane.config.point import PointKind
from loadvane.errors import LoadvaneError

DateOrder = Literal["dmy", "mdy", "ymd"]
DecimalMark = Literal["point", "comma"]


class FileError(LoadvaneError):
    """A file cannot be read, or can be read in more than one way."""


@dataclass(frozen=True)
class ReadOptions:
    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    time_column: str | None = None
    id_columns: tuple[str, ...] = ()
    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None
    stamps: Literal["start", "end"] | None = None
    file_timezone: str | None = None
    # The keys of these three are names of series, in which * stands for anything.
    renames: Mapping[str, str] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    kinds: Mapping[str, PointKind] = field(default_factory=dict)
