"""Bring history into the daemon's store, and have the pipeline learn or judge it."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path

import msgspec

from loadvane.clock import now
from loadvane.config.settings import Settings
from loadvane.files.describing import describe
from loadvane.files.options import ReadOptions
from loadvane.files.reading import Progress, read_table
from loadvane.history.conversion import kind_in_file
from loadvane.history.loading import Channels, Stored, store_history
from loadvane.history.matching import Matcher
from loadvane.pipeline.actions import Judge, Mute, Rebuild
from loadvane.pipeline.requests import submit
from loadvane.store.database import open_database, transaction
from loadvane.store.history import note_owed, owed_actions, settle_owed
from loadvane.store.spool import readings_unspooled


def read_for_points(
    path: Path, options: ReadOptions, settings: Settings, site_name: str | None, progress: Progress | None
) -> tuple[Channels, int, list[str]]:
    """The file's channels by point, the time of its last row, and what was understood of it."""
    matcher = Matcher(settings, site_name)
    table = read_table(path, options, matcher.zone_of, progress)
    channels = matcher.match(table.channels)
    uses = {}
    for (site, name), channel in channels.items():
        if point := settings.sites[site].point(name):
            multiplier = f", whose multiplier is {point.multiplier:g}" if point.multiplier != 1 else ""
            uses[channel.name] = kind_in_file(channel, point), f"for {site}/{name}{multiplier}"
    return channels, table.last_row, describe(table, uses)


def import_history(
    settings: Settings,
    channels: Channels,
    *,
    multiply: bool | None = None,
    last_row: int | None = None,
    any_scale: bool = False,
    judge: bool = False,
    forward: bool = True,
    progress: Progress | None = None,
) -> list[Stored]:
    """Unless it is to be judged, the history raises no alarm, even in a daemon that is running.

    Readings that came from InfluxDB need no `forward` to it.
    """
    with open_database(settings.state_dir) as db:
        unfinished = owed_actions(db)  # of imports that were cut short, whose readings are no news now
        noted = []

        def mute(planned: list[Stored]) -> None:
            for rebuild in _rebuilds(planned):
                submit(settings, Mute(rebuild.site, rebuild.points, rebuild.end))
                with transaction(db):
                    noted.append(note_owed(db, msgspec.json.encode(rebuild), now()))

        with nullcontext() if forward else readings_unspooled(db):
            stored = store_history(
                db,
                settings,
                channels,
                multiply=multiply,
                last_row=last_row,
                any_scale=any_scale,
                before_writing=None if judge else mute,
                progress=progress,
            )
        for action in unfinished.values():
            if (rebuild := msgspec.json.decode(action, type=Rebuild)).site in settings.sites:
                submit(settings, rebuild, progress)
        for rebuild in _rebuilds([each for each in stored if judge or each.changed]):
            submit(settings, Judge(rebuild.site, rebuild.points) if judge else rebuild, progress)
        with transaction(db):
            settle_owed(db, [*unfinished, *noted])
    return stored


def _rebuilds(stored: Sequence[Stored]) -> Iterator[Rebuild]:
    for site in dict.fromkeys(each.site for each in stored):
        own = [each for each in stored if each.site == site]
        start, end = min(each.start for each in own), max(each.end for each in own)
        yield Rebuild(site, tuple(each.point for each in own), start, min(end, now()))
