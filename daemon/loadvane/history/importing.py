"""Bring history into the daemon's store, and have the pipeline learn or judge it."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path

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
from loadvane.store.database import open_database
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

    def mute(planned: list[Stored]) -> None:
        for site, points, _, end in _by_site(planned):
            submit(settings, Mute(site, points, min(end, now())))

    with open_database(settings.state_dir) as db, nullcontext() if forward else readings_unspooled(db):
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
    for site, points, start, end in _by_site([each for each in stored if judge or each.changed]):
        submit(
            settings,
            Judge(site, points) if judge else Rebuild(site, points, start, min(end, now())),
            progress,
        )
    return stored


def _by_site(stored: Sequence[Stored]) -> Iterator[tuple[str, tuple[int, ...], int, int]]:
    for site in dict.fromkeys(each.site for each in stored):
        own = [each for each in stored if each.site == site]
        yield site, tuple(e.point for e in own), min(e.start for e in own), max(e.end for e in own)
