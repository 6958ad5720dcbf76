"""Store series of readings for points."""

from collections.abc import Callable, Mapping
from itertools import repeat
from typing import NamedTuple

import numpy as np

from loadvane.clock import now
from loadvane.config.point import Point
from loadvane.config.settings import Settings
from loadvane.files.channel import Channel
from loadvane.files.reading import Progress
from loadvane.history.conversion import HistoryError, Readings, to_readings
from loadvane.history.scale import check_scale
from loadvane.store.database import Database, transaction
from loadvane.store.history import steps_with_samples
from loadvane.store.points import mark_complete, point_id, points_of
from loadvane.store.readings import add_readings
from loadvane_models.series.grid import Grid

Channels = Mapping[tuple[str, str], Channel]  # by the names of site and point
_AT_ONCE = 50_000  # about a tenth of a second, for which live readings wait


class Stored(NamedTuple):
    site: str
    name: str
    point: int
    start: int
    end: int  # of the last step that the history closes
    readings: int
    changed: int = 0
    covered: int = 0  # left out, because their steps have live readings


def store_history(
    db: Database,
    settings: Settings,
    channels: Channels,
    *,
    multiply: bool | None = None,
    last_row: int | None = None,
    any_scale: bool = False,
    before_writing: Callable[[list[Stored]], None] | None = None,
    progress: Progress | None = None,
) -> list[Stored]:
    """Nothing is written unless every channel suits its point. `last_row` is the file's, empty or not."""
    live = {(p.site, p.name): p.id for site in settings.sites for p in points_of(db, site) if p.heard_at}
    extents = {}
    for (site, name), channel in channels.items():
        point = _point(settings, site, name)
        # Converting again when writing costs less than the memory to keep it all.
        readings = to_readings(channel, point, multiply) if len(channel.times) else None
        if readings is None or not len(readings.times):
            continue
        if (site, name) in live and not any_scale:
            check_scale(db, live[site, name], point, name, readings)
        extents[site, name] = int(readings.times[0]), _end(readings, channel, last_row), len(readings.times)
    readings = None  # free them before they are made again
    with transaction(db):
        planned = [
            Stored(site, name, point_id(db, site, name), start, settings.sites[site].grid.ceil(end), count)
            for (site, name), (start, end, count) in extents.items()
        ]
    if before_writing:
        before_writing(planned)
    writer = _Writer(db, sum(plan.readings for plan in planned), progress)
    stored = []
    for plan in planned:
        key, grid = (plan.site, plan.name), settings.sites[plan.site].grid
        readings = to_readings(channels[key], _point(settings, *key), multiply)
        if key in live and not channels[key].stored:
            readings = _outside_live_steps(db, plan, grid, readings)
        changed = writer.write(plan.point, readings)
        with transaction(db):
            mark_complete(db, plan.point, min(plan.end, grid.floor(now())))
        stored.append(plan._replace(changed=changed, covered=plan.readings - len(readings.times)))
    return stored


def _point(settings: Settings, site: str, name: str) -> Point:
    point = settings.sites[site].point(name)
    if point is None or point.is_virtual:
        raise HistoryError(f'The site "{site}" has no point "{name}" that takes readings.')
    return point


def _end(readings: Readings, channel: Channel, last_row: int | None) -> int:
    """A last row that starts an interval vouches for all of it; a counter's only for its own moment."""
    span = int(readings.spans[-1])
    own_end = int(readings.times[-1]) + span
    return max(own_end, (last_row or 0) + own_end - int(channel.times[-1]))


def _outside_live_steps(db: Database, plan: Stored, grid: Grid, readings: Readings) -> Readings:
    """Live readings stand. A file's for the same time would count the same energy again."""
    heard = np.sort(steps_with_samples(db, plan.point, grid, grid.floor(plan.start), plan.end + 1))
    before = np.searchsorted(heard, readings.times - grid.step, side="right")
    return readings.where(before == np.searchsorted(heard, readings.times + np.maximum(readings.spans, 1)))


class _Writer:
    def __init__(self, db: Database, total: int, progress: Progress | None) -> None:
        self._db, self._total, self._progress, self._done = db, total, progress, 0

    def write(self, point: int, readings: Readings) -> int:
        changed = 0
        for first in range(0, len(readings.times), _AT_ONCE):
            times, values, spans, flags = (column[first : first + _AT_ONCE].tolist() for column in readings)
            rows = list(zip(repeat(point), times, values, [span or None for span in spans], flags))
            with transaction(self._db):
                changed += add_readings(self._db, rows)
            self._done += len(rows)
            if self._progress:
                self._progress("Storing", self._done / self._total)
        return changed
