"""The settings of a backtest: made up from the file, or the user's own, cut off from the outside."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from loadvane.clock import HOUR
from loadvane.config.loading import parse_settings
from loadvane.config.point import PointKind
from loadvane.config.settings import Settings
from loadvane.config.site import Site
from loadvane.files.adjusting import listed
from loadvane.files.channel import Channel
from loadvane.files.describing import describe
from loadvane.files.kinds import guess_kind, skips_standstills
from loadvane.files.names import fits, words
from loadvane.files.options import ReadOptions
from loadvane.files.reading import Progress, read_table
from loadvane.history.conversion import HistoryError, gains
from loadvane.history.importing import read_for_points
from loadvane.history.loading import Channels, store_history
from loadvane.store.database import Database, open_database
from loadvane.units import Measure, find_unit

SITE = "building"
# Not meters, though their headings may end in kWh or kg.
_DERIVED = re.compile(r"\b(costs?|price|co2e?|carbon|emissions?)\b")
_NOWHERE = Path(os.devnull)  # the state folder, until `stored` makes one


@dataclass(frozen=True)
class Building:
    """What the user says of it, in place of a settings file."""

    meters: Sequence[str] = ()
    timezone: str | None = None
    country: str | None = None
    region: str | None = None
    step: str | None = None

    def settings(self, points: dict[str, Any]) -> Settings:
        site = {
            "timezone": self.timezone or "UTC",
            "country": self.country,
            "region": self.region,
            "step": self.step or "1h",
            "points": points,
        }
        return parse_settings({"state_dir": _NOWHERE, "sites": {SITE: site}}, "the options")

    def checked_timezone(self) -> str:
        """So that a wrong option is refused before a long file is read."""
        return self.settings({"any": {"kind": "power"}}).sites[SITE].timezone


class Setup(NamedTuple):
    """All that is needed of one site. It holds no secret, because it may be sent to other computers."""

    name: str
    settings: Settings
    channels: Channels
    last_row: int
    understood: list[str]

    @property
    def site(self) -> Site:
        return self.settings.sites[self.name]


@contextmanager
def stored(setup: Setup, multiply: bool | None, progress: Progress) -> Iterator[tuple[Database, Settings]]:
    """The readings in a temporary state folder, and the settings that lead to it."""
    with TemporaryDirectory(prefix="loadvane-") as folder, open_database(Path(folder), durable=False) as db:
        settings = setup.settings.model_copy(update={"state_dir": Path(folder)})
        store_history(
            db, settings, setup.channels, multiply=multiply, last_row=setup.last_row, progress=progress
        )
        yield db, settings


def from_settings(
    path: Path, options: ReadOptions, settings: Settings, site: str | None, progress: Progress
) -> list[Setup]:
    """One for each site that the file has readings for."""
    channels, last_row, understood = read_for_points(path, options, settings, site, progress)
    by_site: defaultdict[str, dict[tuple[str, str], Channel]] = defaultdict(dict)
    for key, channel in channels.items():
        by_site[key[0]][key] = channel
    return [Setup(name, _only(settings, name), own, last_row, understood) for name, own in by_site.items()]


def _only(settings: Settings, name: str) -> Settings:
    """It names what is kept, so that a section which is added later stays behind."""
    sites = {name: _from_files_only(settings.sites[name])}
    return Settings.model_construct(
        state_dir=_NOWHERE, sites=sites, tariffs=settings.tariffs, periods=settings.periods
    )


def _from_files_only(site: Site) -> Site:
    """A point without a topic is silent when its file has a gap, and not by the clock."""
    points = {
        name: point.model_copy(update={"topic": None})
        for name, point in (site.named_points | site.points).items()
    }
    fields = {name: getattr(site, name) for name in Site.model_fields}
    fields.update(points=points, weather=None)
    return Site.model_construct(**fields)


def from_file(path: Path, options: ReadOptions, building: Building, progress: Progress) -> Setup:
    zone = building.checked_timezone()
    table = read_table(path, options, lambda names: zone, progress)
    meters = _meters(table.channels, building.meters)
    points, channels, uses = {}, {}, {}
    for channel in table.channels:
        kind = guess_kind(channel)
        if channel in meters:
            kind = kind if kind not in (None, PointKind.SENSOR) else PointKind.POWER
        on_change = channel in meters and kind is PointKind.COUNTER and skips_standstills(channel)
        use = "meter, at rest in its gaps" if on_change else "meter" if channel in meters else "input"
        uses[channel.name] = kind or PointKind.SENSOR, use
        channel = replace(channel, kind=kind) if channel in meters else _as_input(channel, kind)
        name = channel.name.replace("{", "(").replace("}", ")")  # braces would make a template
        points[name] = {"kind": channel.kind, "unit": channel.unit, "on_change": on_change}
        channels[SITE, name] = channel
    understood = describe(table, uses) + _registers(meters)
    if building.timezone is None:
        understood.append(
            "The building is taken to keep UTC. Give --timezone, so that its days start on time."
        )
    return Setup(SITE, building.settings(points), channels, table.last_row, understood)


def _meters(channels: list[Channel], wanted: Sequence[str]) -> list[Channel]:
    meters = []
    for pattern in wanted:
        found = [channel for channel in channels if channel.name == pattern]
        found = found or [channel for channel in channels if fits(pattern, (channel.name, *channel.aliases))]
        if not found:
            raise HistoryError(
                f'--meter names "{pattern}", but the series with readings are {listed(channels)}.'
            )
        meters += found
    meters = meters or [channel for channel in channels if _is_metered(channel)]
    if not meters and len(channels) > 1:
        raise HistoryError(
            f"No series has a unit of energy or power. Give --meter with one or more of {listed(channels)}."
        )
    return meters or channels


def _registers(meters: list[Channel]) -> list[str]:
    """Day and night registers take turns, so each alone would seem to fall silent."""
    by_word: defaultdict[tuple[str, str], list[Channel]] = defaultdict(list)
    for meter in meters:
        by_word[meter.name.partition(" ")[0], meter.unit].append(meter)
    return [
        f'{listed(alike)} never have the same time. If they are one meter, give --map "{word} *={word}".'
        for (word, _), alike in by_word.items()
        if len(alike) > 1 and pd.Index(np.concatenate([meter.times for meter in alike])).is_unique
    ]


def _is_metered(channel: Channel) -> bool:
    said = channel.kind or find_unit(channel.unit)
    is_derived = not channel.kind and _DERIVED.search(words(channel.name))
    return bool(said) and not is_derived and guess_kind(channel) is not PointKind.SENSOR


def _as_input(channel: Channel, kind: PointKind | None) -> Channel:
    if kind is not PointKind.COUNTER:
        return replace(channel, kind=PointKind.SENSOR)
    # What a counter gained over a longer gap was not known until the gap ended.
    gained = gains(channel)
    gained = gained.where(gained.spans <= HOUR)
    unit = Measure(channel.unit, False, 1).rate_unit
    return Channel(channel.name, gained.times, gained.values * HOUR / gained.spans, unit, PointKind.SENSOR)
