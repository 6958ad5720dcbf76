"""What is watched by the clock, between steps: silence, large jumps, and shelves that expire."""

from math import isfinite

from loadvane.alarms.alarm import Event
from loadvane.clock import MINUTE
from loadvane.pipeline.advance import Progress
from loadvane.pipeline.rolling import recent_rate
from loadvane.pipeline.runner import SiteRunner
from loadvane.pipeline.silence import Heard, silence_events, silence_limit
from loadvane.pipeline.state import SiteState
from loadvane.store.database import transaction
from loadvane.store.latest import last_value_time
from loadvane.store.points import points_of
from loadvane.store.readings import add_readings

JUMP_WINDOW = 10 * MINUTE


def keep_vigil(runner: SiteRunner, started: int, now: int) -> bool:
    """Returns whether any alarm changed."""
    state, roster, events = runner.state.copy(), runner.roster, []
    heard = _heard(runner, started)
    events += silence_events(state, roster, heard, started, now)
    events += _early_warnings(runner, state, now)
    for key, point in state.points.items():
        watched = roster.watched.get(key)
        events += point.annunciator.tick(watched, now) if watched else point.annunciator.retire(now)
    if (
        state.silences.together.keys() >= heard.keys()
        and state.silences.together != runner.state.silences.together
    ):
        _end_held_values(runner, max(state.silences.together.values(), default=now))
    if events or state.silences != runner.state.silences:
        runner.commit(Progress(state, events))
    return bool(events)


def _heard(runner: SiteRunner, started: int) -> dict[str, Heard]:
    heard = {}
    for stored in points_of(runner.db, runner.name):
        key = str(stored.id)
        point, rolled = runner.roster.points.get(key), runner.rolled.get(key)
        if point is None or point.topic is None:
            continue
        offline_since = rolled.offline_since if rolled else None
        # A point that has never been heard is counted from the first start, which its alarm remembers.
        silences = runner.state.silences
        last = stored.heard_at or silences.alone.get(key) or silences.together.get(key) or started
        if point.on_change and not point.silent_after:
            # Saying nothing is its way, so only word from its source counts.
            if offline_since is not None:
                last = silences.alone.get(key) or silences.together.get(key) or offline_since
                heard[key] = Heard(last, MINUTE, silence_limit(point, MINUTE))
            continue
        if offline_since is not None:
            last = min(last, last_value_time(runner.db, stored.id) or started)
        interval = (rolled and rolled.interval) or runner.roster.site.grid.step
        heard[key] = Heard(last, interval, silence_limit(point, interval))
    return heard


def _end_held_values(runner: SiteRunner, last_heard: int) -> None:
    """With all their siblings silent, report-on-change points can no longer be taken as unchanged."""
    held = [
        int(key) for key, point in runner.roster.points.items() if point.on_change and key in runner.rolled
    ]
    ends = [(point, max(last_heard, last_value_time(runner.db, point) or 0) + 1) for point in held]
    with transaction(runner.db):
        add_readings(runner.db, [(point, end, None, None, 0) for point, end in ends])


def _early_warnings(runner: SiteRunner, state: SiteState, now: int) -> list[Event]:
    roster, events = runner.roster, []
    grid = roster.site.grid
    start = grid.floor(now)
    if now - start < JUMP_WINDOW // 2:
        return []
    (moment,) = roster.layout.calendar.moments(grid.index(start, start + grid.step))
    for key, meter in state.meters.items():
        point, watched = state.point(key), roster.watched[key]
        if meter.cursor != start or not meter.has_issued or not meter.forecast or point.muted_until > start:
            continue
        limits = meter.comparator.jump_limits(meter.forecast.value, moment, watched.policy)
        if limits is None:
            continue
        rate = recent_rate(
            runner.db, int(key), roster.points[key], max(now - JUMP_WINDOW, start), now, grid.step
        )
        if isfinite(rate) and not limits[0] <= rate <= limits[1]:
            condition = meter.comparator.warn_early(start, rate, meter.forecast.value)
            events += point.annunciator.warn(watched, now, condition)
    return events
