import json
import re
from contextlib import contextmanager
from datetime import datetime
from threading import Event, Thread
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from loadvane.cli import app
from loadvane.clock import iso, now
from loadvane.commissioning.draft import draft_settings
from loadvane.commissioning.survey import Survey
from loadvane.config.loading import load_settings
from loadvane.config.mqtt import Mqtt
from loadvane.errors import SettingsError
from tests.daemon.ingest.rig import Bench, problems, publish, publisher, running, sparkplug, wait_for_readings
from tests.servers import free_port


def mixed_messages():
    time = now()
    local = datetime.now(ZoneInfo("Asia/Tokyo")).strftime("%Y-%m-%dT%H:%M:%S")
    metric = {"name": "boiler", "tags": {"id": "b1"}, "fields": {"heat_kw": 8}, "timestamp": time // 1000}
    messages = [
        ("bas/main/kw", "41.5"),
        ("bas/roof/outside", "59 °F"),
        ("bas/note", "hello"),
        ("bas/photo", b"\xff\xd8\xff"),
        ("bas/gas", {"value": 120.5, "unit": "m3", "quality": "good", "ts": iso(time)}),
        ("bas/panel", {"meters": [{"id": 1, "kW": 1}, {"id": 2, "kW": 2}]}),
        ("tele/oven/SENSOR", {"Time": local, "ENERGY": {"Total": 12.3, "Power": 415, "Voltage": 230}}),
        ("tele/oven/LWT", "Online"),
        ("shelly/events/rpc", {"params": {"ts": time / 1000, "em:0": {"id": 0, "total_act_power": 90}}}),
        ("shelly/events/rpc", {"params": {"ts": time / 1000, "wifi": {"rssi": -60}}}),
        ("telegraf/gw/json", {"metrics": [metric]}),
        ("telegraf/gw/line", f"chiller,id=c1 cooling_kw=70 {time}000000"),
        ("senml/lift", [{"bn": "lift/", "bt": time / 1000, "n": "power", "u": "W", "v": 300}]),
        ("devices/AHU/events/pointset", {"timestamp": iso(time), "points": {"fan_kw": {"present_value": 3}}}),
        ("spBv1.0/g/NBIRTH/plant", sparkplug({"name": b"Pump kW", "alias": 1, "double_value": 5}, time=time)),
        ("ha/sensor/kettle/state", "2000"),
        ("ha/sensor/kettle/unit_of_measurement", '"W"'),
        ("loadvane/hq/main/forecast", {"kw": 40}),
    ]
    return [(topic, json.dumps(body) if isinstance(body, dict | list) else body) for topic, body in messages]


EXPECTED = {
    "bas_main_kw": ("power", "kW", 41.5),
    "bas_roof_outside": ("sensor", "°F", 59),
    "bas_gas": ("counter", "m³", 120.5),
    "bas_panel_meters_1_kw": ("power", "kW", 1),
    "bas_panel_meters_2_kw": ("power", "kW", 2),
    "oven_sensor_energy_total": ("counter", "kWh", 12.3),
    "oven_sensor_energy_power": ("power", "W", 415),
    "oven_sensor_energy_voltage": ("sensor", "", 230),
    "shelly_em_0_total_act_power": ("power", "W", 90),
    "telegraf_gw_json_boiler_b1_heat_kw": ("power", "kW", 8),
    "telegraf_gw_line_chiller_c1_cooling_kw": ("power", "kW", 70),
    "senml_lift_lift_power": ("power", "W", 300),
    "devices_ahu_fan_kw": ("power", "kW", 3),
    "g_plant_pump_kw": ("power", "kW", 5),
    "ha_sensor_kettle": ("power", "W", 2000),
}


@contextmanager
def chatter(port, messages=mixed_messages):
    def talk():
        while not stop.wait(0.2):
            for topic, payload in messages():
                client.publish(topic, payload)

    with publisher(port) as client:
        stop, thread = Event(), Thread(target=talk)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()


def loadvane(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_from_init_on_a_mixed_broker_to_stored_readings(mosquitto, tmp_path):
    path = tmp_path / "loadvane.toml"
    with chatter(mosquitto.port):
        loadvane("init", "--config", path, "--url", mosquitto.url, "--seconds", 2)
        text = re.sub(r'(?m)^timezone = ".*"', 'timezone = "Asia/Tokyo"', path.read_text(encoding="utf-8"))
        path.write_text(text.replace('# country = ""', 'country = "JP"'), encoding="utf-8")
        assert loadvane("check", "--config", path).exit_code == 0
        assert not (tmp_path / "state").exists()

        settings = load_settings(path)
        site = settings.sites["building"]
        with running(settings):
            found = {
                n: (p.kind, p.unit, wait_for_readings(settings, n, 1)[0]) for n, p in site.points.items()
            }
    assert found == EXPECTED
    assert problems(settings) == {}
    assert site.country == "JP"
    assert site.points["oven_sensor_energy_total"].availability == "tele/oven/LWT"
    assert site.points["bas_gas"].time == "ts"


def test_discover_shows_a_person_the_topics_and_their_likely_points(mosquitto):
    with chatter(mosquitto.port):
        shown = loadvane("discover", "--url", mosquitto.url, "--topic", "bas/main/#", "--seconds", 1).stdout

    assert re.search(r"bas/main/kw +bare value", shown)
    assert re.search(r"bas/main/kw .* kW +power", shown)


def test_discover_keeps_to_its_filter_and_uses_a_clean_session(mosquitto):
    publish(mosquitto.port, [("bas/old", "7")], retain=True)
    with chatter(mosquitto.port):
        result = loadvane("discover", "--url", mosquitto.url, "--topic", "bas/#", "--seconds", 2, "--json")
    topics = {each["topic"]: each for each in json.loads(result.stdout)["topics"]}
    assert {topic: each["format"] for topic, each in topics.items()} == {
        "bas/gas": "JSON",
        "bas/main/kw": "bare value",
        "bas/note": "text",
        "bas/old": "bare value",
        "bas/panel": "JSON",
        "bas/photo": "unknown",
        "bas/roof/outside": "bare value",
    }
    assert (topics["bas/old"]["live"], topics["bas/old"]["seconds_apart"]) == (0, None)
    assert topics["bas/gas"]["seconds_apart"] > 0
    log = (mosquitto.folder / "log").read_text()
    assert re.search(r"as loadvane-t\w+ \(p5, c1", log)


def test_init_overwrites_only_when_asked_and_copies_no_password(mosquitto, tmp_path):
    path, secret = tmp_path / "loadvane.toml", tmp_path / "secret"
    path.write_text("mine")
    secret.write_text("hunter2")
    publish(mosquitto.port, [("kw", "7")], retain=True)
    arguments = ["init", "-c", path, "--url", mosquitto.url, "--seconds", 1]
    with pytest.raises(SettingsError, match="already exists"):
        loadvane(*arguments)
    assert path.read_text() == "mine"
    loadvane(*arguments, "--force", "--username", "me", "--password-file", secret)
    assert load_settings(path).mqtt.password.file == secret
    assert "hunter2" not in path.read_text(encoding="utf-8")


def test_check_says_why_a_point_has_no_value(mosquitto, tmp_path):
    sources = {
        "right": 'topic = "m"\nvalue = "kw"',
        "typo": 'topic = "m"\nvalue = "kW"',
        "word": 'topic = "m"\nvalue = "mode"',
        "quiet": 'topic = "elsewhere"',
    }
    text = f'state_dir = "state"\n[mqtt]\nurl = "{mosquitto.url}"\n[sites.hq]\ntimezone = "UTC"\n'
    text += "".join(f'[sites.hq.points.{name}]\nkind = "power"\n{keys}\n' for name, keys in sources.items())
    path = tmp_path / "loadvane.toml"
    path.write_text(text + f'[influxdb]\nurl = "http://127.0.0.1:{free_port()}"\ndatabase = "b"')
    publish(mosquitto.port, [("m", '{"kw": 4.5, "mode": "eco"}')], retain=True)

    result = loadvane("check", "-c", path, "--seconds", 1)
    assert result.exit_code == 1
    for line in (
        "MQTT: connected",
        "InfluxDB: (?!connected)",
        "right +4.5 .*retained",
        'typo .*none had "kW"',
        "word .*not a number.*eco",
        "quiet .*nothing was published",
    ):
        assert re.search(line, result.stdout), result.stdout
    mosquitto.stop()
    result = loadvane("check", "-c", path, "--topic", "elsewhere")
    assert "MQTT: Cannot connect" in result.stdout
    assert "typo" not in result.stdout


KEYS = st.text("ab.[]{}\"'\\ \n#*$é0", min_size=1, max_size=4)


@given(st.dictionaries(KEYS, st.dictionaries(KEYS, st.just(1.5)) | st.just(1.5), max_size=3), KEYS)
def test_whatever_the_keys_each_drafted_point_reads_its_own_value(tmp_path_factory, body, name):
    path, survey = tmp_path_factory.getbasetemp() / "draft.toml", Survey("loadvane")
    payload = json.dumps(body | {"kw": 1.5, "name": name}).encode()
    survey.hear("plain", b"1.5", False)
    survey.hear("t", payload, False)
    path.write_text(draft_settings(path, Mqtt(), "hq", "UTC", None, survey.proposals()), encoding="utf-8")
    settings = load_settings(path)
    bench = Bench(settings)
    found = bench.send("plain", "1.5") + bench.send("t", payload)
    assert sorted(found) == [(point, None, 1.5) for point in sorted(settings.sites["hq"].points)]


@pytest.mark.parametrize(("odd_one", "entries"), [("bas/hall/kw", 2), ("bas/hall/temp", 11)])
def test_many_like_topics_take_one_entry_unless_it_would_take_another_too(tmp_path, odd_one, entries):
    messages = {f"bas/Room-{number}/temp": f"{number} °C" for number in range(10)} | {odd_one: "10 kW"}
    path, survey = tmp_path / "draft.toml", Survey("loadvane")
    for topic, payload in messages.items():
        survey.hear(topic, payload.encode(), False)
    path.write_text(draft_settings(path, Mqtt(), "hq", "UTC", None, survey.proposals()), encoding="utf-8")
    settings = load_settings(path)
    site, bench = settings.sites["hq"], Bench(settings)
    found = [reading for topic, payload in messages.items() for reading in bench.send(topic, payload)]
    assert len(site.points) == entries
    assert len({name for name, _, _ in found}) == 11
    assert [(value, site.point(name).unit) for name, _, value in found] == [
        *((number, "°C") for number in range(10)),
        (10, "kW"),
    ]
