"""Load the office's history, replay its last days with a fault in them, then go on in real time."""

import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib.resources import files
from pathlib import Path
from queue import Empty, SimpleQueue
from string import Template
from tempfile import TemporaryDirectory
from typing import Any

import httpx
import msgspec
import pandas as pd
from paho.mqtt.client import Client

from loadvane.broker import connect_in_background, hang_up, make_client
from loadvane.config.loading import load_settings
from loadvane.config.settings import Settings
from loadvane.demo.embedded_broker import embedded_broker
from loadvane.errors import LoadvaneError
from loadvane.simulate.office import leave_lights_on, simulate_office

HISTORY = pd.Timedelta(days=120)
REPLAY = pd.Timedelta(days=4)
REPLAY_INTERVAL = "15min"
LIVE_SECONDS = 30
COMMAND = (sys.executable, "-m", "loadvane.cli")

Say = Callable[[str], None]
Message = dict[str, Any]


class DemoError(LoadvaneError):
    """The demo's daemon stopped."""


def run_demo(say: Say, *, once: bool) -> None:
    for number in (signal.SIGTERM, signal.SIGHUP):  # the daemon would outlive a closed terminal
        signal.signal(number, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="loadvane-demo-")))
        config, mqtt_port = folder / "loadvane.toml", _free_port(0)
        template = Template((files("loadvane.demo") / "office.toml").read_text(encoding="utf-8"))
        config.write_text(
            template.substitute(mqtt_port=mqtt_port, http_port=_free_port(8321)), encoding="utf-8"
        )
        office = _Office(load_settings(config))

        say(f"1. Loading {HISTORY.days} days of a simulated office's electricity, cooling, heat and weather.")
        office.history().to_csv(folder / "history.csv", date_format="%Y-%m-%dT%H:%M:%SZ")
        # Both commands run in the demo's folder: Python would take scripts in the user's for libraries.
        load = [*COMMAND, "import", "history.csv", "-c", str(config)]
        subprocess.run(load, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        say("2. Starting a broker and the daemon, which trains its models on that history.")
        stack.enter_context(embedded_broker(mqtt_port))
        check_daemon = stack.enter_context(_daemon(config, office.settings))
        client, inbox = stack.enter_context(_connection(office.settings))

        say(f"3. Sending its last {REPLAY.days} days over MQTT. The lights stay on from {office.fault:%A}.")
        office.publish(client, pd.date_range(office.replay_from, _now(), freq=REPLAY_INTERVAL))
        for message in _live(office, client, inbox, check_daemon):
            heading = "ALARM" if message["event"] == "raised" else message["event"].upper()
            say(f"\n{heading}  {message['message']}")
            if message["event"] == "raised" and message["meter"] == "main":
                if once:
                    return
                say(_what_next(config, office.settings))


class _Office:
    def __init__(self, settings: Settings) -> None:
        self.settings, site = settings, settings.sites["office"]
        self.calendar = settings.calendar(site)
        self.replay_from = _now().floor("h") - REPLAY
        self.fault = (_now() - pd.Timedelta(days=2)).tz_convert(site.timezone).normalize().replace(hour=19)

    def history(self) -> pd.DataFrame:
        times = pd.date_range(
            self.replay_from - HISTORY, self.replay_from, freq=REPLAY_INTERVAL, inclusive="left"
        )
        return simulate_office(times, self.calendar)

    def publish(self, client: Client, times: pd.DatetimeIndex) -> None:
        readings = leave_lights_on(simulate_office(times, self.calendar), self.fault)
        for moment, values in zip(times, readings.to_dict("records"), strict=True):
            client.publish("bas/office", msgspec.json.encode({"time": moment.isoformat()} | values), qos=1)


def _live(
    office: _Office, client: Client, inbox: SimpleQueue[Message], check: Callable[[], None]
) -> Iterator[Message]:
    """Send a reading now and then, and give each alarm event as it comes."""
    sent_at = time.monotonic()
    while True:
        check()
        with suppress(Empty):
            yield inbox.get(timeout=0.5)
        if time.monotonic() - sent_at >= LIVE_SECONDS:
            sent_at = time.monotonic()
            office.publish(client, pd.DatetimeIndex([_now().floor("s")]))


@contextmanager
def _daemon(config: Path, settings: Settings) -> Iterator[Callable[[], None]]:
    """Gives a function that raises if the daemon has stopped."""
    log = config.with_name("daemon.log")

    def check() -> None:
        if process.poll() is not None:
            raise DemoError(f"The daemon stopped:\n{log.read_text(encoding='utf-8')[-2000:]}")

    def is_subscribed() -> bool:
        with suppress(httpx.TransportError):
            return httpx.get(f"http://{settings.http.listen}/healthz", trust_env=False).is_success
        return False

    run = [*COMMAND, "run", "-c", str(config)]
    with log.open("w") as sink, subprocess.Popen(run, cwd=config.parent, stderr=sink) as process:
        try:
            while not is_subscribed():
                check()
                time.sleep(0.2)
            yield check
        finally:
            process.terminate()


@contextmanager
def _connection(settings: Settings) -> Iterator[tuple[Client, SimpleQueue[Message]]]:
    """Plays both the building's gateway and someone who subscribes to its alarms."""
    inbox: SimpleQueue[Message] = SimpleQueue()
    subscribed: SimpleQueue[None] = SimpleQueue()
    client = make_client(settings.mqtt, "demo", persistent=False)

    def subscribe(*_: object) -> None:
        client.subscribe("loadvane/office/alarms", qos=1)

    client.on_connect = subscribe
    client.on_subscribe = lambda *_: subscribed.put(None)
    client.on_message = lambda _, __, message: inbox.put(msgspec.json.decode(message.payload))
    connect_in_background(client, settings.mqtt, persistent=False)
    try:
        subscribed.get()
        yield client, inbox
    finally:
        hang_up(client)


def _what_next(config: Path, settings: Settings) -> str:
    program = Path(sys.executable).with_name("loadvane")
    return f"""
That is the alarm as it was first raised. Its figures have grown since.
The office now runs in real time; Ctrl-C ends it. See it at http://{settings.http.listen}/
or, in another terminal:
  export LOADVANE_CONFIG={config}
  {program} status      (also: alarms, forecast, models)"""


def _free_port(preferred: int) -> int:
    for port in (preferred, 0):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)) as probe:
            return int(probe.getsockname()[1])
    raise DemoError("No port is free on 127.0.0.1.")


def _now() -> pd.Timestamp:
    return pd.Timestamp.now("UTC")
