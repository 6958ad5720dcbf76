"""Which points have fallen silent: live ones by arrival time, and those from files by their gaps."""

from collections.abc import Mapping
from typing import NamedTuple

from loadvane.alarms.alarm import Event
from loadvane.clock import MINUTE, millis
from loadvane.config.point import Point
from loadvane.pipeline.roster import Roster
from loadvane.pipeline.state import SITE_KEY, SiteState
from loadvane_models.detect.conditions import Condition, Kind

MISSED_READINGS = 4
SHORTEST_SILENCE = 30 * MINUTE
# This many points that stop together have a common cause.
CROWD = 3


class Heard(NamedTuple):
    last: int
    interval: int
    limit: int

    @property
    def lateness(self) -> int:
        """After this long, a working point would have reported."""
        return self.interval * 3 // 2 + MINUTE


def silence_limit(point: Point, interval: int) -> int:
    if point.silent_after:
        return millis(point.silent_after)
    return max(MISSED_READINGS * interval, SHORTEST_SILENCE)


def silence_events(
    state: SiteState, roster: Roster, heard: Mapping[str, Heard], listening_since: int, now: int
) -> list[Event]:
    """`heard` has every live point that should be reporting, or that is known to be offline."""
    silences, events = state.silences, []

    def is_back(key: str, last: int) -> bool:
        return key not in heard or heard[key].last > last

    for key, last in list(silences.alone.items()):
        if is_back(key, last):
            del silences.alone[key]
            if key in roster.layout.parts:
                silences.gateway_back_at = now  # a meter may be its sub-meters' gateway
            events += _announce(state, roster, key, now, None)
    if any(is_back(key, last) for key, last in silences.together.items()):
        silences.together, silences.gateway_back_at = {}, now
        events += _announce(state, roster, SITE_KEY, now, None)

    # A point gets a fair chance to report after we, or its gateway, have been away.
    listened = now - max(listening_since, silences.gateway_back_at)
    late = {k: h for k, h in heard.items() if now - h.last > h.lateness and k not in silences.alone}
    parents = {part: meter for meter, parts in roster.layout.parts.items() for part in parts}
    # Meters come first: after an absence, their sub-meters' wait is already over.
    for key, own in sorted(heard.items(), key=lambda item: item[0] in parents):
        is_known = key in silences.alone or key in silences.together
        if is_known or now - own.last <= own.limit or listened <= min(own.lateness, own.limit):
            continue
        crowd = {
            k: h.last for k, h in late.items() if abs(h.last - own.last) <= max(h.lateness, own.lateness)
        }
        # A silent meter speaks for its sub-meters, so they wait a while for one that stopped with them.
        parent = parents.get(key)
        if parent in silences.alone or (parent in crowd and now - own.last <= 2 * own.limit):
            continue
        if sum(parents.get(k) not in crowd for k in crowd) >= CROWD or len(crowd) == len(heard) > 1:
            if not silences.together:
                events += _announce(state, roster, SITE_KEY, now, max(crowd.values()))
            silences.together |= crowd | {key: own.last}
        else:
            silences.alone[key] = own.last
            events += _announce(state, roster, key, now, own.last)
    return events


def gap_events(state: SiteState, roster: Roster, key: str, all_missing: bool) -> list[Event]:
    """For the step at a meter's cursor. A file has no arrival times, so its gaps stand for silence."""
    meter, own, point = state.meters[key], state.point(key), roster.points[key]
    step = roster.site.grid.step
    end = meter.cursor + step
    if meter.last_read == end:
        holder, own.gap_alarm_on = own.gap_alarm_on, None
        return [] if holder is None else _announce(state, roster, holder, end, None)
    since = max(meter.last_read, own.muted_until)
    if point.topic or point.is_virtual or own.gap_alarm_on is not None or not meter.last_read:
        return []
    is_shared = all_missing and len(roster.layout.meters) > 1
    if end - since < silence_limit(point, step) or (is_shared and key != roster.layout.meters[0]):
        return []  # when all is missing, the first meter speaks for the others
    own.gap_alarm_on = SITE_KEY if is_shared else key
    return _announce(state, roster, own.gap_alarm_on, end, meter.last_read)


def _announce(state: SiteState, roster: Roster, key: str, now: int, since: int | None) -> list[Event]:
    if key not in roster.watched:
        return []  # a sensor counts towards a dead gateway, but has no alarm of its own
    kind = Kind.GATEWAY if key == SITE_KEY else Kind.SILENT
    condition = None if since is None else Condition(f"{kind}-{since}", kind, since)
    return state.point(key).annunciator.set_silence(roster.watched[key], now, condition)
