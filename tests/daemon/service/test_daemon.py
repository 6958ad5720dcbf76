import json
import signal
import socket
import time
from contextlib import suppress
from threading import Event, Thread

import pytest

from loadvane.pipeline import live
from loadvane.service.crew import PartFailedError
from loadvane.service.timetable import Timetable
from tests.daemon.ingest.rig import problems
from tests.daemon.service.gateway import Gateway, numbered, stored_values
from tests.running import Building, Daemon
from tests.servers import Mosquitto, is_listening, wait_for

SITE = """
[sites.hq]
timezone = "UTC"
points.main = { topic = "bas/main", value = "v", time = "ts", kind = "power" }
"""


class Systemd:
    """Its end of the notification socket."""

    def __init__(self):
        self.socket, self.heard = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM), []
        self.socket.bind("")  # Linux picks an abstract name
        self.socket.setblocking(False)
        self.environment = {
            "NOTIFY_SOCKET": f"@{self.socket.getsockname()[1:].decode()}",
            "WATCHDOG_USEC": "800000",
        }

    def count(self, line):
        with suppress(BlockingIOError):
            while True:
                if len(message := self.socket.recv(65536)) <= 4096:  # it ignores a longer one
                    self.heard += message.decode().splitlines()
        return self.heard.count(line)


@pytest.fixture
def systemd(monkeypatch):
    """Ask for it after any broker, which would notify it too."""
    listener = Systemd()
    for name, value in listener.environment.items():
        monkeypatch.setenv(name, value)
    with listener.socket:
        yield listener


@pytest.mark.parametrize("run", [lambda *_: 1 / 0, lambda *_: None], ids=["raises", "returns"])
def test_a_thread_that_dies_ends_the_daemon_and_is_one_alarm_however_often(gateway, monkeypatch, run):
    with monkeypatch.context() as patch:
        patch.setattr(Timetable, "run", run)
        for _ in range(2):
            gateway.launch()
            assert isinstance(gateway.ending.exception(60), PartFailedError)

    assert gateway.told() == [("raised", "loadvane stopped on an error of its own")]
    assert "timetable" in gateway.start().problems()["crash"]


def test_the_watchdog_is_fed_without_a_broker_but_not_while_the_pipeline_hangs(
    systemd, tmp_path, monkeypatch
):
    hanging, released = Event(), Event()
    monkeypatch.setattr(live.Pipeline, "_apply_actions", lambda *_: hanging.set() or released.wait())
    with Gateway(tmp_path, Mosquitto(tmp_path / "never started")) as gateway:
        try:
            gateway.launch()
            wait_for(lambda: hanging.is_set() and systemd.count("WATCHDOG=1") > 1, "the watchdog")
            monkeypatch.setattr(live, "STALLED_SECONDS", 0)
            wait_for(lambda: ("raised", "loadvane's pipeline has stalled") in gateway.told(), "the alarm")
            fed = systemd.count("WATCHDOG=1")
            time.sleep(1)
            assert systemd.count("WATCHDOG=1") == fed
        finally:
            released.set()


def test_a_reload_loses_no_reading_even_at_qos_0_and_bad_settings_leave_the_old_ones(
    tmp_path, mosquitto, systemd
):
    sent, enough = [], Event()

    def flow():
        while not enough.wait(0.002):
            building.client.publish("bas/main", numbered(len(sent)), qos=0)
            sent.append(len(sent))

    def reload(text):
        daemon.config.write_text(text)
        ready = systemd.count("READY=1")
        daemon.process.send_signal(signal.SIGHUP)
        daemon.wait_for(lambda: systemd.count("READY=1") > ready, "the reload")
        assert daemon.get("/healthz").status_code == 200
        return daemon.get("/healthz").json()["problems"].get("settings")

    with Building(mosquitto) as building, Daemon(tmp_path, mosquitto, SITE) as daemon:
        good = daemon.start().config.read_text()
        wait_for(lambda: systemd.count("READY=1") == 1)
        (sender := Thread(target=flow, daemon=True)).start()
        assert "unknown key" in reload(good + "".join(f"{'colour' * 100}{n} = 1\n" for n in range(20)))
        assert "Cannot read the secret" in reload(f'{good}[heartbeat]\nurl = {{ file = "gone" }}')
        assert "needs a restart" in reload(good.replace('"state"', '"elsewhere"'))
        assert reload(good + 'points.more = { topic = "bas/+", value = "more", kind = "sensor" }') is None
        enough.set()
        sender.join()
        daemon.wait_for(lambda: stored_values(tmp_path / "state") == sent, "every reading", 20)
        more = json.dumps({"more": 7})
        daemon.wait_for(
            lambda: building.client.publish("bas/x", more) and stored_values(tmp_path / "state", "more"),
            "more",
        )
        assert daemon.get("/healthz").json()["figures"]["mqtt"]["connections"] == 1
        assert systemd.count("STOPPING=1") == 0  # and its queue, which holds few, is empty again
    assert (systemd.count("RELOADING=1"), systemd.count("STOPPING=1")) == (4, 1)


def test_a_reload_can_move_to_another_broker(gateway, tmp_path):
    gateway.start()
    with Mosquitto(tmp_path / "other") as other, Building(other) as building:
        gateway.config.write_text(gateway.config.read_text().replace(gateway.broker.url, other.url))
        gateway.daemon.ask_to_reload()

        wait_for(lambda: building.client.publish("bas/main", numbered(0)) and gateway.values(), "a reading")


def test_readings_flow_again_after_the_broker_has_forgotten_the_session(gateway):
    gateway.start().send(range(5))
    wait_for(lambda: len(gateway.values()) == 5)

    gateway.broker.stop()
    gateway.broker.start()
    wait_for(lambda: gateway.healthz().json()["figures"]["mqtt"]["connections"] == 2 and gateway.is_ready())
    gateway.send(range(5, 10))

    wait_for(lambda: gateway.values() == list(range(10)))
    assert problems(gateway.settings) == {("broker", "session forgotten"): 1}


def test_healthz_answers_200_only_while_subscribed(tmp_path):
    broker = Mosquitto(tmp_path / "broker")
    with Daemon(tmp_path, broker, SITE) as daemon:
        with broker:
            daemon.start()
        daemon.wait_for(lambda: daemon.get("/healthz").status_code == 503, "the loss to show")
        assert "Daemon: not subscribed" in daemon.command("status").stdout
        with broker:
            daemon.wait_for(lambda: daemon.get("/healthz").status_code == 200, "the subscription")
    assert not is_listening(daemon.port)
    assert "Daemon: not running" in daemon.command("status").stdout
