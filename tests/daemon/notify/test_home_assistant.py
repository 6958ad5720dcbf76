"""Discovery on a real broker. The service's tests render the templates from a real daemon's state."""

import json
import re
from contextlib import contextmanager
from threading import Event, Thread

import pytest
from jinja2 import Template

from loadvane.config.loading import parse_settings
from loadvane.errors import SettingsError
from loadvane.notify import home_assistant
from loadvane.store.points import point_id
from tests.running import Building
from tests.servers import Mosquitto, wait_for

MAIN = {"kind": "power", "unit": "kW"}
COUNTER = {"kind": "counter", "unit": "kWh"}


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    monkeypatch.setattr(home_assistant, "POLL_SECONDS", 0.05)


def settings_for(folder, url, points, **section):
    site = {"timezone": "UTC", "step": "15min", "points": points}
    tables = {"mqtt": {"url": url}, "home_assistant": section, "sites": {"hq": site}}
    return parse_settings({"state_dir": folder / "state", **tables}, "the test")


@contextmanager
def announcing(folder, broker, points):
    settings, stop = settings_for(folder, broker.url, points), Event()
    announcer = home_assistant.Announcer(settings, settings.home_assistant)
    thread = Thread(target=announcer.run, args=(stop,))
    thread.start()
    try:
        yield announcer
    finally:
        stop.set()
        thread.join()


def retained(broker):
    """What a Home Assistant that starts now would find, by device and entity."""
    with Building(broker) as newcomer:
        newcomer.client.subscribe("homeassistant/#")
        newcomer.client.publish("homeassistant/status", "online")
        wait_for(lambda: "homeassistant/status" in newcomer.heard, "what follows the retained messages")
    found = {topic: own[-1] for topic, own in newcomer.heard.items() if topic.endswith("/config") and own[-1]}
    configs = [json.loads(payload) | {"topic": topic} for topic, payload in found.items()]
    return {(config["device"]["name"], config["name"]): config for config in configs}


def wait_for_devices(broker, *names):
    wanted = {(name, entity) for name in names for entity in ("Expected load", "Deviation", "Problem")}
    return wait_for(lambda: (found := retained(broker)).keys() == wanted and found, f"just {names}")


def test_a_counters_entities_are_rates_and_unknown_until_there_are_values(tmp_path, mosquitto):
    name = "{{ 7 * 7 }} a/b"
    points = {name: COUNTER, "lights": COUNTER | {"part_of": name}, "air": {"kind": "sensor"}}
    with announcing(tmp_path, mosquitto, points):
        entities = {key[1]: config for key, config in wait_for_devices(mosquitto, f"hq {name}").items()}

    def render(**state):
        templates = (
            entities[entity]["value_template"] for entity in ("Expected load", "Deviation", "Problem")
        )
        return [Template(template).render(value_json=state) for template in templates]

    assert render(reading=30, expected=25, in_alarm=True) == ["100.0", "20.0", "ON"]
    assert render(reading=None, expected=0, in_alarm=False) == ["0.0", "None", "OFF"]
    assert render(reading=30, expected=None, in_alarm=False) == ["None", "None", "OFF"]
    assert (entities["Deviation"]["unit_of_measurement"], entities["Deviation"]["device_class"]) == (
        "kW",
        "power",
    )
    assert len({entity["unique_id"] for entity in entities.values()}) == 3
    for entity in entities.values():
        assert re.fullmatch(r"homeassistant/(binary_)?sensor/[\w-]+/\w+/config", entity["topic"], re.ASCII)


def test_a_meter_that_left_the_settings_is_removed_but_not_another_daemons(tmp_path, mosquitto):
    with announcing(tmp_path / "other", mosquitto, {"theirs": MAIN}):
        wait_for_devices(mosquitto, "hq theirs")
    with announcing(tmp_path, mosquitto, {"main": MAIN, "old": MAIN}):
        before = wait_for_devices(mosquitto, "hq theirs", "hq main", "hq old")
    with announcing(tmp_path, mosquitto, {"main": MAIN}):
        after = wait_for_devices(mosquitto, "hq theirs", "hq main")

    assert after["hq main", "Problem"] == before["hq main", "Problem"]


def test_one_daemons_stop_leaves_anothers_entities_available(tmp_path, mosquitto):
    with announcing(tmp_path, mosquitto, {"main": MAIN}):
        with announcing(tmp_path / "other", mosquitto, {"theirs": MAIN}):
            entities = wait_for_devices(mosquitto, "hq main", "hq theirs")
        topics = [entities[name, "Problem"]["availability_topic"] for name in ("hq main", "hq theirs")]
        with Building(mosquitto) as newcomer:
            wait_for(lambda: newcomer.heard.keys() >= set(topics))

    assert [newcomer.heard[topic] for topic in topics] == [[b"online"], [b"offline"]]


def test_a_templates_new_meter_is_announced_and_again_to_a_broker_that_forgot(tmp_path, mosquitto, db):
    with announcing(tmp_path, mosquitto, {"main": MAIN, "{flat}": MAIN | {"topic": "flats/{flat}"}}):
        wait_for_devices(mosquitto, "hq main")
        point_id(db, "hq", "12b")
        wait_for_devices(mosquitto, "hq main", "hq 12b")
        mosquitto.stop()
        mosquitto.start()
        wait_for_devices(mosquitto, "hq main", "hq 12b")


def test_a_broker_that_refuses_the_topics_is_reported(tmp_path):
    (tmp_path / "acl").write_text("topic readwrite loadvane/#\n")
    with (
        Mosquitto(tmp_path / "mosquitto", f"allow_anonymous true\nacl_file {tmp_path / 'acl'}") as broker,
        announcing(tmp_path, broker, {"main": MAIN}) as announcer,
    ):
        assert "refuses messages on homeassistant/" in wait_for(lambda: announcer.health().problem)


def test_a_prefix_with_a_wildcard_is_refused(tmp_path):
    with pytest.raises(SettingsError, match="discovery_prefix"):
        settings_for(tmp_path, "mqtt://localhost", {"main": MAIN}, discovery_prefix="home/#")
