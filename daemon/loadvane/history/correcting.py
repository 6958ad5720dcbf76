"""Rename a point, and rescale or exclude a stretch of its history."""

import math
from pathlib import Path

from loadvane.clock import iso, now
from loadvane.config.point import Point, PointKind
from loadvane.config.settings import Settings
from loadvane.errors import ActionError
from loadvane.files.results import write_readings, writing_to
from loadvane.pipeline.actions import Mute, Rebuild
from loadvane.pipeline.lock import exclusive
from loadvane.pipeline.requests import submit
from loadvane.store import corrections
from loadvane.store.database import Database, open_database, transaction
from loadvane.store.folder import keep_private, private_folder
from loadvane.store.points import points_of
from loadvane.store.readings import add_readings, readings_between
from loadvane.store.spool import stored_range
from loadvane.store.steps import pruned_range
from loadvane_models.series.flags import Flag


def rename(settings: Settings, site: str, old: str, new: str) -> bool:
    """Says whether the new name already had readings, which are then merged with the old one's."""
    if settings.sites[site].point(new) is None:
        raise ActionError(f'The settings have no point "{new}" at {site}. Rename it there first.')
    if old == new:
        raise ActionError("The old and the new name are the same.")
    with exclusive(settings.state_dir), open_database(settings.state_dir) as db, transaction(db):
        point = _id_of(db, site, old)
        other = next((stored.id for stored in points_of(db, site) if stored.name == new), None)
        merged = None
        if other is not None:
            merged = stored_range(db, "telemetry", other)
            corrections.merge_points(db, point, other)
        corrections.rename_point(db, point, new)
    if merged:
        submit(settings, Rebuild(site, (point,), *merged))
    return merged is not None


def rescale(settings: Settings, site: str, name: str, start: int, end: int, factor: float) -> int:
    """Gives the number of readings that changed."""
    if factor == 0 or not math.isfinite(factor):
        raise ActionError("--scale should be a number other than 0. To remove readings, give --exclude.")
    with open_database(settings.state_dir) as db:
        point, number, start, end = _prepare(db, settings, site, name, start, end)
        with transaction(db):
            edges = [corrections.counts_around(db, number, edge) for edge in (start, end)]
            changed = corrections.scale_readings(db, number, start, end, factor)
            if point.kind is PointKind.COUNTER:
                _mend_edge(db, number, edges[0], 1, factor)
                _mend_edge(db, number, edges[1], factor, 1)
    submit(settings, Rebuild(site, (number,), start, end))
    return changed


def exclude(settings: Settings, site: str, name: str, start: int, end: int) -> tuple[int, Path]:
    """Gives the number of readings that were removed, and a file that `import` restores them from."""
    with open_database(settings.state_dir) as db:
        point, number, start, end = _prepare(db, settings, site, name, start, end)
        copy = settings.state_dir / "excluded" / f"{number}-{now()}.csv"
        with writing_to(copy.parent):
            private_folder(copy.parent)
            write_readings(db, settings, [site], copy, start, end, only=number)
            keep_private(copy)
        with transaction(db):
            first = readings_between(db, number, start, end, 1)[0]
            is_counter = point.kind is PointKind.COUNTER
            # A count at the very start closes the step before, which is sound.
            closes_a_step = is_counter and first["time"] == start and not first["span"]
            removed = corrections.remove_readings(db, number, start + int(closes_a_step), end)
            if is_counter:
                _break_count(db, number, end)
            elif point.on_change:  # or the value before would hold throughout
                add_readings(db, [(number, start, None, None, Flag.NONE)])
    submit(settings, Rebuild(site, (number,), start, end))
    return removed, copy


def _id_of(db: Database, site: str, name: str) -> int:
    ids = {stored.name: stored.id for stored in points_of(db, site)}
    if name not in ids:
        known = ", ".join(list(ids)[:30]) or "none"
        raise ActionError(f'Nothing is stored for "{name}" at {site}. The points with history are: {known}.')
    return ids[name]


def _prepare(
    db: Database, settings: Settings, site: str, name: str, start: int, end: int
) -> tuple[Point, int, int, int]:
    """Check the request, and keep a running daemon from judging the change. The range ends by the present."""
    number, point = _id_of(db, site, name), settings.sites[site].point(name)
    if point is None or point.is_virtual:
        raise ActionError(f'The settings have no point "{name}" with readings of its own at {site}.')
    extent = stored_range(db, "telemetry", number)
    if extent is None or not len(readings_between(db, number, start, end, 1)):
        raise ActionError(f'"{name}" has no readings from --from up to --until.')
    if (dropped := pruned_range(db, number)) and start < dropped.stop and dropped.start < end:
        raise ActionError(
            f'The readings of "{name}" before {iso(dropped.stop)} were dropped. Start from there.'
        )
    end = min(end, extent[1] + 1)
    submit(settings, Mute(site, (number,), end))
    return point, number, start, end


def _mend_edge(
    db: Database, point: int, counts: list[tuple[int, float]], before: float, after: float
) -> None:
    """Keep what a counter gained across an edge of the range, where the two sides are scaled differently."""
    if len(counts) < 2:
        return
    (last_time, last), (time, count) = counts
    if 0 <= count * after - last * before <= abs(count - last):
        return  # the scale had jumped here, and now the sides agree
    if last_time < time - 1:
        add_readings(db, [(point, time - 1, count * before, None, Flag.NONE)])
    corrections.set_flags(db, point, time, Flag.RESTART)


def _break_count(db: Database, point: int, end: int) -> None:
    """Or what the counter gained meanwhile would be spread over the gap."""
    for time, _ in corrections.counts_around(db, point, end):
        if time >= end:
            corrections.set_flags(db, point, time, Flag.RESTART)
