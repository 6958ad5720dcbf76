"""Which meters have a cursor, and when one has to start again from its first step."""

from collections.abc import Collection, Mapping

from loadvane.pipeline.roster import Roster
from loadvane.pipeline.schedule import start_afresh
from loadvane.pipeline.state import MeterState, SiteState
from loadvane.store.retention import LONGEST_RELEARNING


def enrol(state: SiteState, roster: Roster, first_steps: Mapping[str, int]) -> None:
    """Give each meter that has readings a cursor, and forget those that left the settings."""
    for key, meter in list(state.meters.items()):
        if key not in roster.layout.meters or key not in first_steps:
            _rewind(state, roster, key)
        elif meter.meaning != roster.meaning(key):
            _rewind(state, roster, key)
            start_afresh(state, "step, kind or unit changed")
    for key in roster.layout.meters:
        if key in first_steps and key not in state.meters:
            start = max(first_steps[key], state.point(key).muted_until - LONGEST_RELEARNING)
            state.meters[key] = MeterState(roster.site.grid.floor(start), roster.meaning(key))


def mute(state: SiteState, roster: Roster, keys: Collection[str], end: int) -> None:
    for key in roster.layout.meters:
        if _is_made_of(roster, key, keys):
            point = state.point(key)
            point.muted_until = max(point.muted_until, roster.site.grid.ceil(end))


def relearn(state: SiteState, roster: Roster, keys: Collection[str], start: int, end: int) -> None:
    """These points' history changed, so whatever was learned from it is learned again, without alarms."""
    mute(state, roster, keys, end)
    for key, meter in list(state.meters.items()):
        references = (*roster.layout.parts.get(key, ()), roster.layout.temperature)
        is_touched = _is_made_of(roster, key, keys) or any(other in keys for other in references)
        if is_touched and start < meter.cursor:
            _rewind(state, roster, key)
    start_afresh(state, "history loaded")


def return_to(state: SiteState, roster: Roster, now: int) -> None:
    """Forget whatever was judged, muted or planned by a clock that was ahead."""
    present = roster.site.grid.floor(now)
    if state.frontier > present:
        start_afresh(state, "the clock was wrong")
        state.schedule.model = None
    for key in [key for key, meter in state.meters.items() if meter.cursor > present]:
        _rewind(state, roster, key)
    for point in state.points.values():
        point.muted_until = min(point.muted_until, present)
    silences = state.silences
    silences.gateway_back_at = min(silences.gateway_back_at, now)
    for last_heard in (silences.alone, silences.together):
        last_heard |= {key: min(last, now) for key, last in last_heard.items()}


def _is_made_of(roster: Roster, key: str, keys: Collection[str]) -> bool:
    point = roster.points.get(key)
    terms = (k for k, name in roster.names.items() if point and name in point.add + point.subtract)
    return key in keys or any(_is_made_of(roster, term, keys) for term in terms)


def _rewind(state: SiteState, roster: Roster, key: str) -> None:
    """What has been judged once is never judged aloud again."""
    point, cursor = state.point(key), state.meters.pop(key).cursor
    point.muted_until = max(point.muted_until, roster.site.grid.ceil(cursor))
