"""Split a long table's rows into series, by the fewest labels that tell them apart."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from loadvane.files.channel import Ints, Smalls
from loadvane.files.column_roles import describes_an_id, names_a_series
from loadvane.files.layout import Layout
from loadvane.files.rows import Rows

_SAMPLED_TIMES = 500


class Group(NamedTuple):
    key: str  # empty if the table is not split
    labels: tuple[str, ...]  # all that its rows have in common, those that are names first
    rows: Ints | slice


def split_rows(rows: Rows, layout: Layout, *, by_all: bool) -> Iterator[Group]:
    headings = [layout.names[at] for at in layout.labels]
    columns = range(len(headings))
    keys = list(columns) if by_all else _needed(rows, headings)
    by_name = sorted(columns, key=lambda at: not names_a_series(headings[at]))
    group_of_set = _numbered(rows.label_sets, keys)
    groups = group_of_set[rows.labels]
    order = np.argsort(groups, kind="stable") if group_of_set.any() else None
    ends = np.cumsum(np.bincount(groups, minlength=group_of_set.max() + 1))
    del groups
    members: list[list[list[str]]] = [[] for _ in ends]
    for group, labels in zip(group_of_set, rows.label_sets, strict=True):
        members[group].append(labels)
    for (first, *others), start, end in zip(members, [0, *ends[:-1]], ends, strict=True):
        shared = (
            first[at] for at in by_name if first[at] and all(other[at] == first[at] for other in others)
        )
        key = "/".join(first[at] for at in keys if first[at])
        yield Group(key, tuple(shared), slice(None) if order is None else order[start:end])


def _numbered(label_sets: list[list[str]], columns: Sequence[int]) -> Smalls:
    numbers: dict[tuple[str, ...], int] = {}
    keys = (tuple(labels[at] for at in columns) for labels in label_sets)
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int32)


def _needed(rows: Rows, headings: list[str]) -> list[int]:
    """Drop each label without which no more rows would share a time: first the wordy, last the names."""
    varied = [at for at in range(len(headings)) if len({labels[at] for labels in rows.label_sets}) > 1]
    if not varied:
        return []
    sampled = pd.Series(rows.stamps, copy=False).isin(rows.stamps[:: len(rows.stamps) // _SAMPLED_TIMES + 1])
    stamps, labels = rows.stamps[sampled], rows.labels[sampled]

    def clashes(columns: Sequence[int]) -> int:
        return int(
            pd.DataFrame({"at": stamps, "of": _numbered(rows.label_sets, columns)[labels]}).duplicated().sum()
        )

    def is_name(at: int) -> bool:
        return names_a_series(headings[at]) and not describes_an_id(headings[at], headings)

    def worth(at: int) -> tuple[bool, int]:
        return is_name(at), -max(len(labels[at]) for labels in rows.label_sets)

    # The hour that comes twice in autumn is no reason to split by a label that happens to change in it.
    allowed = clashes(varied) + len(stamps) // 100
    kept = varied
    for column in sorted(varied, key=worth):
        if clashes(fewer := [at for at in kept if at != column]) <= allowed:
            kept = fewer
    # Two meters are two series even if their readings cover different months.
    for column in sorted(varied, key=worth, reverse=True):
        with_it = sorted({*kept, column})
        splits = _numbered(rows.label_sets, with_it).max() > _numbered(rows.label_sets, kept).max()
        if splits and is_name(column):
            kept = with_it
    return kept
