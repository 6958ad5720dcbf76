"""Apply what the user said about a file's series: their names, units and kinds."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
import pandas as pd

from loadvane.files.channel import Channel
from loadvane.files.names import fits
from loadvane.files.options import FileError, ReadOptions
from loadvane.files.series import symbol
from loadvane.units import UnitError, convert

Said = TypeVar("Said")


def renamed(name: str, aliases: Sequence[str], options: ReadOptions) -> str:
    return _said(options.renames, (name, *aliases)) or name


def listed(channels: Iterable[Channel]) -> str:
    names = [f'"{channel.name}"' for channel in channels]
    return ", ".join(names[:20]) + (f" and {len(names) - 20:,} more" if len(names) > 20 else "")


def adjust(channels: list[Channel], options: ReadOptions) -> list[Channel]:
    if len(channels) > 1 and "" in options.renames:
        raise FileError(f"say which series you mean, as in --map SERIES=NAME. They are {listed(channels)}.")
    by_name: dict[str, list[Channel]] = {}
    known: list[str] = []
    for channel in channels:
        name = renamed(channel.name, channel.aliases, options)
        names = (name, channel.name, *channel.aliases)
        known += names
        unit = symbol(_said(options.units, names) or channel.unit)
        by_name.setdefault(name, []).append(replace(channel, unit=unit, kind=_said(options.kinds, names)))
    for flag, patterns in (("--map", options.renames), ("--unit", options.units), ("--kind", options.kinds)):
        for pattern in patterns:
            if not fits(pattern, known):
                raise FileError(f'{flag} names "{pattern}", but the series are {listed(channels)}.')
    return [_combined(name, parts) for name, parts in by_name.items()]


def _said(by_pattern: Mapping[str, Said], names: Sequence[str]) -> Said | None:
    return next((said for pattern, said in by_pattern.items() if fits(pattern, names)), None)


def _combined(name: str, parts: list[Channel]) -> Channel:
    """Series that take turns, as day and night registers do, are joined. Others are added up."""
    first = parts[0]
    if len(parts) == 1:
        return first if name == first.name else replace(first, name=name, origin=listed(parts))
    try:
        columns = [pd.Series(convert(part.values, part.unit, first.unit), part.times) for part in parts]
    except UnitError as error:
        raise FileError(f'--map adds up {listed(parts)} as "{name}", but {error}.') from None
    table = pd.concat(columns, axis=1, sort=True)
    run_together = (table.count(axis=1) > 1).mean() > 0.5
    total = table.sum(axis=1, min_count=len(parts) if run_together else 1).dropna()
    times = total.index.to_numpy(np.int64)
    return Channel(
        name, times, total.to_numpy(), first.unit, first.kind, first.stamps_end, origin=listed(parts)
    )
