"""Announce each meter to Home Assistant, whose entities then read the meter's retained state."""

from hashlib import sha256
from importlib.metadata import version
from queue import SimpleQueue
from threading import Event
from typing import Any

import msgspec
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.reasoncodes import ReasonCode

from loadvane.broker import check_thread, connect_in_background, make_client
from loadvane.config.home_assistant import HomeAssistant
from loadvane.config.settings import Settings
from loadvane.health import Health
from loadvane.notify.publisher import client_name, daemon_id, sign_off
from loadvane.notify.topics import topic
from loadvane.store.database import Database, open_database
from loadvane.store.points import points_of

POLL_SECONDS = 2.0
_POWER_UNITS = ("W", "kW", "MW")


class Announcer:
    """The broker's retained messages are the record of what was announced, so none is kept here."""

    name = "home assistant"

    def __init__(self, settings: Settings, section: HomeAssistant) -> None:
        self._settings, self._version = settings, version("loadvane")
        # Its own node and status, so that one daemon never removes or disables another's entities.
        node = daemon_id(settings)
        self._topics = f"{section.discovery_prefix}/{{}}/loadvane-{node}/{{}}/config"
        self._status = topic(settings.mqtt.prefix, "status", node)
        self._announced: dict[tuple[str, str], list[str]] = {}  # the topics, by site and meter
        self._found: SimpleQueue[str] = SimpleQueue()
        self._has_reconnected = Event()
        self._refusal: str | None = None
        self._client = client = make_client(settings.mqtt, client_name(settings, "ha"), persistent=False)
        client.on_connect, client.on_message = self._on_connect, self._on_message
        client.on_publish = self._on_publish
        client.will_set(self._status, "offline", qos=1, retain=True)

    def run(self, stop: Event) -> None:
        with open_database(self._settings.state_dir) as db:
            connect_in_background(self._client, self._settings.mqtt, persistent=False)
            try:
                while not stop.wait(POLL_SECONDS):
                    check_thread(self._client)
                    if self._client.is_connected():
                        self._announce(db)
                        self._remove_others()
            finally:
                sign_off(self._client, self._status)

    def health(self) -> Health:
        return Health(self._refusal)

    def _announce(self, db: Database) -> None:
        if self._has_reconnected.is_set():  # a broker that restarted may have forgotten them
            self._has_reconnected.clear()
            self._announced, self._refusal = {}, None
        for site_name, site in self._settings.sites.items():
            # Templates make meters as they are first heard.
            for name in {*site.named_points, *(stored.name for stored in points_of(db, site_name))}:
                if (site_name, name) not in self._announced:
                    entities = self._entities(site_name, name)
                    self._announced[site_name, name] = list(entities)
                    for place, entity in entities.items():
                        self._client.publish(place, msgspec.json.encode(entity), qos=1, retain=True)

    def _remove_others(self) -> None:
        if found := {self._found.get() for _ in range(self._found.qsize())}:
            for place in found.difference(*self._announced.values()):
                self._client.publish(place, b"", qos=1, retain=True)

    def _entities(self, site_name: str, name: str) -> dict[str, dict[str, Any]]:
        """By topic. A point that is no meter has none."""
        site, prefix = self._settings.sites[site_name], self._settings.mqtt.prefix
        point = site.point(name)
        if point is None or not point.is_meter:
            return {}
        state, measure = topic(prefix, site_name, name, "state"), point.measure(site.step)
        # An id may hold only letters and digits, where a name may hold anything.
        device = f"loadvane_{sha256(state.encode()).hexdigest()[:16]}"
        shared = {
            "state_topic": state,
            "availability_topic": self._status,
            "device": {
                "identifiers": [device],
                "name": f"{site.label or site_name} {point.label or name}",
                "manufacturer": "loadvane",
            },
            "origin": {"name": "loadvane", "sw_version": self._version},
        }
        load: dict[str, Any] = {"state_class": "measurement", "suggested_display_precision": 1}
        load |= {"unit_of_measurement": measure.rate_unit} if measure.rate_unit else {}
        load |= {"device_class": "power"} if measure.rate_unit in _POWER_UNITS else {}
        expected, deviation = (
            _rate(measure.rate(1.0), *of) for of in (["expected"], ["reading", "expected"])
        )
        problem = {
            "device_class": "problem",
            "value_template": "{{ 'ON' if value_json.in_alarm else 'OFF' }}",
        }
        entities = [
            ("sensor", "expected", load | {"name": "Expected load", "value_template": expected}),
            ("sensor", "deviation", load | {"name": "Deviation", "value_template": deviation}),
            ("binary_sensor", "problem", problem | {"name": "Problem"}),
        ]
        return {
            self._topics.format(component, f"{device}_{role}"): own
            | shared
            | {"unique_id": f"{device}_{role}"}
            for component, role, own in entities
        }

    def _on_connect(self, client: Client, _data: Any, _flags: Any, reason: ReasonCode, _: Any) -> None:
        if reason.is_failure:  # what is published now would pile up in paho
            return
        self._has_reconnected.set()
        client.publish(self._status, "online", qos=1, retain=True)
        client.subscribe(self._topics.format("+", "+"))

    def _on_message(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        if message.retain:
            self._found.put(message.topic)

    def _on_publish(self, _client: Client, _data: Any, _mid: int, reason: ReasonCode, _: Any) -> None:
        if reason.is_failure:
            self._refusal = f"The broker refuses messages on {self._topics.format('+', '+')}: {reason}."


def _rate(factor: float, *fields: str) -> str:
    """A template for the first field less the others, as a rate. Home Assistant takes None for unknown."""
    values = [f"value_json.{field}" for field in fields]
    are_known = " and ".join(f"{value} is number" for value in values)
    return f"{{{{ (({' - '.join(values)}) * {factor}) | round(6) if {are_known} else None }}}}"
