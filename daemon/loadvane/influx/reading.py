"""Read history from any measurement of an InfluxDB."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from loadvane.clock import HOUR
from loadvane.errors import LoadvaneError
from loadvane.influx.client import InfluxClient, InfluxError, Series, identifier, literal

PAGE_ROWS = 20_000
NANOSECONDS = 1_000_000  # in a millisecond
_NARROWEST_WINDOW = HOUR * NANOSECONDS

Tags = tuple[tuple[str, str], ...]


class MixedSeriesError(LoadvaneError):
    """One name stands for several series that run side by side."""


class Samples(NamedTuple):
    times: NDArray[np.int64]  # ascending, and without repeats
    values: NDArray[np.float64]
    skipped: int  # values that were no numbers


@dataclass(frozen=True)
class Source:
    """Where series are kept. Each is named by its value of `tag` or, without one, by its field."""

    measurement: str
    tag: str | None = None
    value_field: str = "value"
    where: Mapping[str, str] = field(default_factory=dict)
    retention_policy: str | None = None

    @property
    def table(self) -> str:
        return ".".join(identifier(name) for name in (self.retention_policy, self.measurement) if name)


def series_names(client: InfluxClient, source: Source) -> list[str]:
    if source.tag is None:
        statement, column = f"SHOW FIELD KEYS FROM {source.table}", "fieldKey"
    else:
        statement, column = (
            f"SHOW TAG VALUES FROM {source.table} WITH KEY = {identifier(source.tag)}",
            "value",
        )
        if source.where:
            statement += f" WHERE {' AND '.join(_conditions(source.where))}"
    names: list[str] = []
    while True:
        answer = client.query(f"{statement} LIMIT {PAGE_ROWS} OFFSET {len(names)}")
        page = [row[series.columns.index(column)] for series in answer for row in series.values]
        if set(page) <= set(names):
            return names
        names += page


def read_samples(client: InfluxClient, source: Source, name: str, start: int, end: int) -> Samples:
    """Series that follow one another, as when a host was renamed, are joined."""
    times, values = [np.empty(0, np.int64)], [np.empty(0)]
    periods: dict[Tags, tuple[int, int]] = {}
    for page in _pages(client, source, name, start * NANOSECONDS, end * NANOSECONDS):
        table = pd.DataFrame(page.values)
        times.append(table[0].to_numpy(np.int64) // NANOSECONDS)
        values.append(pd.to_numeric(table[1], errors="coerce").to_numpy(float))
        for time, _, *own in page.values:
            tags = tuple(zip(page.columns[2:], own, strict=True))
            periods[tags] = periods.get(tags, (time,))[0], time
        _refuse_overlap(name, periods)
    all_times, all_values = np.concatenate(times), np.concatenate(values)
    is_number = np.isfinite(all_values)
    unique_times, firsts = np.unique(all_times[is_number], return_index=True)
    return Samples(unique_times, all_values[is_number][firsts], int((~is_number).sum()))


def _pages(client: InfluxClient, source: Source, name: str, start: int, end: int) -> Iterator[Series]:
    tags = {**source.where, **({} if source.tag is None else {source.tag: name})}
    column = identifier(name if source.tag is None else source.value_field)
    window = end - start
    while start < end:
        until = min(start + window, end)
        where = " AND ".join([*_conditions(tags), f"time >= {start}", f"time < {until}"])
        try:
            answer = client.query(
                f"SELECT {column}, *::tag FROM {source.table} WHERE {where} LIMIT {PAGE_ROWS}"
            )
        except InfluxError as error:
            # InfluxDB 3 Core reads only a few days' files in one query, and 1 can be given a limit too.
            if "limit" not in str(error) or error.status == 429 or window <= _NARROWEST_WINDOW:
                raise
            window //= 4
            continue
        # Only an empty page ends a window, because a server's row limit cuts any other short.
        if answer and answer[0].values:
            yield answer[0]
            start = answer[0].values[-1][0] + 1
        else:
            start, window = until, 2 * window


def _conditions(tags: Mapping[str, str]) -> list[str]:
    return [f"{identifier(key)} = {literal(value)}" for key, value in tags.items()]


def _refuse_overlap(name: str, periods: Mapping[Tags, tuple[int, int]]) -> None:
    for one, other in pairwise(sorted(periods, key=periods.__getitem__)):
        if periods[other][0] <= periods[one][1]:
            key, value = min(tag for tag in (*one, *other) if tag[1] and (tag in one) != (tag in other))
            raise MixedSeriesError(
                f'"{name}" is several series at once, which differ in the tag "{key}". '
                f'Choose one, such as with --where "{key}={value}".'
            )
