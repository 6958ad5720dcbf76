"""One meter's alarms on simulated time. Times are hours from a Monday's midnight, in London's winter."""

import msgspec

from loadvane.alarms.actions import AlarmAction, Verb, apply_to_closed
from loadvane.alarms.alarm import Transition
from loadvane.alarms.lifecycle import Annunciator
from loadvane.alarms.watched import watched
from loadvane.clock import HOUR
from loadvane.config.loading import parse_settings
from loadvane.pipeline.state import SiteState
from loadvane.store.alarms import find_alarms, record_events, record_service_change
from loadvane.store.database import transaction
from loadvane.store.points import point_id
from loadvane.store.states import read_state, write_state
from loadvane_models.detect.conditions import Condition, Kind

MONDAY = 1_772_409_600_000  # 2 March 2026


def at(hours):
    return MONDAY + round(hours * HOUR)


def office(tmp_path, *, main=None, site=None, sites=("hq",), **sections):
    points = {
        "main": {"kind": "power", "unit": "kW", "label": "Main electricity"} | (main or {}),
        "lights": {"kind": "power", "unit": "kW", "part_of": "main", "label": "Lighting"},
        "gas": {"kind": "counter", "unit": "m3"},
        "outside": {"kind": "sensor", "unit": "°C"},
    }
    table = {"timezone": "Europe/London", "points": points} | (site or {})
    state = {"state_dir": tmp_path / "state", "sites": dict.fromkeys(sites, table)}
    return parse_settings(state | sections, "the test")


def high(excess=40.0, onset=8, kind=Kind.SUSTAINED, **fields):
    fields = {"new_excess": (excess,), "normal": 100.0, "reading": 100 + excess} | fields
    return Condition(fields.pop("key", f"fault-{onset}"), kind, at(onset), excess=excess, **fields)


class Timeline:
    """Each call returns the names of the events that it announced. The state is reloaded every time."""

    def __init__(self, db, settings, site="hq", meter="main"):
        self.db, self.site, self.annunciator, self.replayed = db, site, Annunciator(), None
        self.keys = {name: str(point_id(db, site, name)) for name in settings.sites[site].points}
        names = {key: name for name, key in self.keys.items()}
        self.watched = watched(settings, site, meter, int(self.keys[meter]), names)

    def step(self, end, *conditions):
        return self._record(self.annunciator.observe(self.watched, at(end), conditions), end)

    def warn(self, hour, condition):
        return self._record(self.annunciator.warn(self.watched, at(hour), condition), hour)

    def silence(self, hour, since):
        condition = None if since is None else Condition("silent", Kind.SILENT, at(since))
        return self._record(self.annunciator.set_silence(self.watched, at(hour), condition), hour)

    def tick(self, hour):
        return self._record(self.annunciator.tick(self.watched, at(hour)), hour)

    def act(self, hour, verb, *, meter=None, start=None, until=None, who="caretaker", comment="on it"):
        ids = () if Verb(verb).is_for_meters else (self.alarm.id,)
        times = until and at(until), start and at(start)
        action = AlarmAction(Verb(verb), self.site, ids, meter, who, comment, *times)
        events = apply_to_closed(find_alarms(self.db, ids=ids), action, at(hour))
        record_service_change(self.db, action, at(hour))
        return self._record(events + self.annunciator.apply(self.watched, action, at(hour)), hour)

    def hand_over(self):
        """Leave the alarms in the site's stored state, where the pipeline finds them."""
        state = SiteState.decode(read_state(self.db, self.site))
        state.point(str(self.watched.point)).annunciator = self.annunciator
        write_state(self.db, self.site, state.encode())
        return self

    @property
    def alarms(self):
        return [alarm for alarm in find_alarms(self.db) if alarm.point == self.watched.point]

    @property
    def alarm(self):
        return self.alarms[-1]

    def _record(self, events, hour):
        with transaction(self.db):
            record_events(self.db, events, at(self.replayed or hour), self.replayed is not None)
        self.annunciator = msgspec.json.decode(msgspec.json.encode(self.annunciator), type=Annunciator)
        return [event.name for event in events if event.name is not Transition.REFRESHED]
