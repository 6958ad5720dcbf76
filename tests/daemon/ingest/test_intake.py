import json
import time
from threading import Event

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from structlog.testing import capture_logs

from loadvane.clock import DAY, MINUTE, iso, now
from loadvane.demo.embedded_broker import embedded_broker
from loadvane.ingest.inbox import Inbox
from loadvane.ingest.link import Link
from loadvane_models.series.flags import Flag
from tests.daemon.ingest.rig import (
    heard_at,
    problems,
    publish,
    running,
    settings_of,
    stored,
    wait_for_readings,
)
from tests.servers import free_port, wait_for

MAIN = {"main": {"topic": "bas/main"}}
TIMED = {"main": {"topic": "bas/main", "value": "kw", "time": "ts"}}
AMOUNT = {"main": {"topic": "bas/main", "kind": "energy", "unit": "kWh"}}
VERSIONS = ["3.1.1", "5"]


@pytest.fixture
def at_broker(mosquitto, tmp_path):
    return lambda points, **mqtt: settings_of(points, tmp_path / "state", url=mosquitto.url, **mqtt)


def on_main(*payloads):
    return [("bas/main", json.dumps(each) if isinstance(each, dict) else each) for each in payloads]


def test_int_float(mosquitto, at_broker):
    with running(settings := at_broker(MAIN)) as intake:
        publish(mosquitto.port, on_main("21", "21.5", '"22"'))
        rows = wait_for_readings(settings, "main", 3, "value, typeof(value), flags")
        assert intake.health().problem is None
    assert rows == [(21.0, "real", 0), (21.5, "real", 0), (22.0, "real", 0)]
    assert intake.health().problem == "The intake has stopped."


def test_dead_thread(mosquitto, at_broker):
    with running(settings := at_broker(MAIN)):
        publish(mosquitto.port, on_main(b"\xff\xfe\x00", "3.3"))
        assert wait_for_readings(settings, "main", 1) == [3.3]
    assert problems(settings) == {("bas/main", "unreadable payload"): 1}


def test_year_2036_is_refused_but_history_is_kept(mosquitto, at_broker):
    today = now() // MINUTE * MINUTE - 5 * MINUTE
    times = [today - 3000 * DAY, today, today + 3500 * DAY, today + 2 * MINUTE]
    with running(settings := at_broker(TIMED)):
        publish(mosquitto.port, on_main(*({"kw": 1, "ts": iso(each)} for each in times)))
        assert wait_for_readings(settings, "main", 3, "time") == [*times[:2], times[3]]
    assert problems(settings) == {("bas/main", "time in the future"): 1}


def test_retained(mosquitto, at_broker):
    monday = now() - 3 * DAY
    settings = at_broker(TIMED | {"bare": {"topic": "bas/bare"}, "last": {"topic": "bas/last"}})
    publish(mosquitto.port, [("bas/bare", "7.5"), *on_main({"kw": 2, "ts": monday})], retain=True)
    for count in (1, 2):
        with running(settings):
            publish(mosquitto.port, [("bas/last", "1")])
            wait_for_readings(settings, "last", count)
    assert stored(settings, "bare") == []
    assert stored(settings, "main", "time, value") == [(monday, 2)]
    assert heard_at(settings)["main"] is None


@pytest.mark.parametrize("version", VERSIONS)
def test_untimed_backlog(mosquitto, at_broker, version):
    settings = at_broker(MAIN, version=version)
    with running(settings):
        pass
    publish(mosquitto.port, on_main(*range(200)))
    with running(settings):
        publish(mosquitto.port, on_main(999))
        rows = wait_for_readings(settings, "main", 201, "value, flags")
    assert rows == [(value, Flag.QUEUED) for value in range(200)] + [(999, Flag.NONE)]


def test_bad_flood(mosquitto, at_broker):
    bad = ["nan", "offline", "", '{"kw":']
    messages = [("bas/bad", bad[i % 4]) for i in range(20_000)]
    for i in range(60):
        messages.insert(i * 334, ("bas/main", i))
    with capture_logs() as lines, running(settings := at_broker(MAIN | {"bad": {"topic": "bas/bad"}})):
        publish(mosquitto.port, messages, qos=0)
        assert wait_for_readings(settings, "main", 60) == list(range(60))
        wait_for(lambda: problems(settings) == {("bas/bad", "not a number"): 20_000})
    assert stored(settings, "bad") == []
    warnings = [line for line in lines if line["log_level"] == "warning"]
    assert (warnings[0]["topic"], warnings[0]["reason"]) == ("bas/bad", "not a number")
    assert len(warnings) <= 4
    assert warnings[-1]["since_start"] == 20_000


def test_resubscribe(mosquitto, at_broker):
    names = [f"m{i}" for i in range(20)]
    mosquitto.stop()
    with running(settings := at_broker({name: {"topic": name} for name in names}), wait=False) as intake:
        for count in (1, 2):
            wait_for(lambda: "Cannot connect" in (intake.health().problem or ""))
            assert intake.subscribed_since is None
            mosquitto.start()
            wait_for(lambda: intake.subscribed_since)
            publish(mosquitto.port, [(name, "4.2") for name in names])
            assert all(wait_for_readings(settings, name, count) == [4.2] * count for name in names)
            mosquitto.stop()


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_message_that_was_not_committed_comes_again(mosquitto, at_broker, monkeypatch):
    def fail_when_there_are_readings(inbox):
        if inbox.ledger.unwritten:
            raise OSError("the disk is full")
        return 0

    settings = at_broker(AMOUNT)
    with monkeypatch.context() as patch:
        patch.setattr(Inbox, "commit", fail_when_there_are_readings)
        with running(settings) as intake:
            publish(mosquitto.port, on_main(5))
            wait_for(lambda: intake.health().problem == "The intake has stopped.")
    with running(settings):
        assert wait_for_readings(settings, "main", 1) == [5]


@pytest.mark.parametrize("version", VERSIONS)
def test_an_amount_whose_acknowledgement_was_lost_counts_once(mosquitto, at_broker, monkeypatch, version):
    settings = at_broker(AMOUNT, version=version)
    with monkeypatch.context() as patch:
        patch.setattr(Link, "acknowledge", lambda *_: None)
        with running(settings):
            publish(mosquitto.port, on_main(1, 1, 1))
            wait_for_readings(settings, "main", 3)
    publish(mosquitto.port, on_main(1, 2))
    with running(settings) as intake:
        assert intake.health().figures["messages"] == 5
    live, queued = Flag.ENDS_INTERVAL, Flag.ENDS_INTERVAL | Flag.QUEUED
    assert stored(settings, "main", "value, flags") == [(1, live)] * 3 + [(1, queued), (2, queued)]


def test_overlapping_and_former_subscriptions_double_nothing(mosquitto, at_broker):
    with running(at_broker({"old": {"topic": "bas/#"}})):
        pass
    points = {"one": {"topic": "bas/a/kw"}, "{x}_kw": {"topic": "bas/{x}/kw"}, "a_{y}2": {"topic": "+/a/{y}"}}
    with running(settings := at_broker(points)) as intake:
        publish(mosquitto.port, [("loadvane/a/kw", 7), ("bas/x/y/z", 8), ("bas/a/kw", 1), ("bas/a/kw", 2)])
        for name in ("one", "a_kw", "a_kw2"):
            assert wait_for_readings(settings, name, 2) == [1, 2]
    assert intake.health().figures["messages"] == 3


def test_a_will_starts_a_gap(mosquitto, at_broker):
    settings = at_broker({"{id}_kw": {"topic": "bas/{id}/kw", "availability": "bas/{id}/status"}})
    with running(settings):
        publish(mosquitto.port, [("bas/a/kw", 1), ("bas/b/kw", 2)])
        wait_for_readings(settings, "b_kw", 1)
    with running(settings):
        device = Client(CallbackAPIVersion.VERSION2)
        device.will_set("bas/a/status", "Offline", qos=1)
        device.connect("127.0.0.1", mosquitto.port)
        wait_for(lambda: device.loop(0.1) or device.is_connected())
        device.socket().close()
        assert wait_for_readings(settings, "a_kw", 2) == [1, None]
    assert stored(settings, "b_kw") == [2]


def test_a_broker_that_speaks_only_3_1_1(tmp_path):
    port = free_port()
    settings = settings_of(TIMED, tmp_path, url=f"mqtt://127.0.0.1:{port}")
    with embedded_broker(port):
        for count, version in ((1, "auto"), (2, "3.1.1")):
            mqtt = settings.mqtt.model_copy(update={"version": version})
            with running(settings.model_copy(update={"mqtt": mqtt})):
                publish(port, on_main({"kw": 4, "ts": now()}))
                assert wait_for_readings(settings, "main", count) == [4] * count


def test_what_waited_while_the_process_was_held_up_is_marked_as_queued(mosquitto, at_broker, monkeypatch):
    def hold_up_once(inbox):
        if (count := commit(inbox)) and not waiting.is_set():
            waiting.set()
            publish(mosquitto.port, on_main(2))
            time.sleep(2.1)
        return count

    commit, waiting = Inbox.commit, Event()
    monkeypatch.setattr("loadvane.ingest.intake.KEEPALIVE_SECONDS", 2)
    monkeypatch.setattr(Inbox, "commit", hold_up_once)
    with running(settings := at_broker(MAIN)):
        publish(mosquitto.port, on_main(1))
        assert wait_for_readings(settings, "main", 2, "value, flags") == [(1, Flag.NONE), (2, Flag.QUEUED)]
