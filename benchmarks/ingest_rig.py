"""One subscriber, between a real Mosquitto and a real InfluxDB, under one load."""

import json
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from itertools import chain, product, repeat
from pathlib import Path

import psutil
from paho.mqtt.client import CallbackAPIVersion, Client, MQTTMessageInfo

from loadvane.clock import HOUR, now
from tests.running import Daemon
from tests.servers import InfluxDB, Mosquitto, wait_for

DEFAULTS = "allow_anonymous true"
NO_QUEUE_LIMIT = f"{DEFAULTS}\nmax_queued_messages 0"
METERS = 3
STREAM = 200  # messages that the publisher sends at a time
POLL_SECONDS = 0.1
LOST_AFTER_SECONDS = 7  # longer than either subscriber holds a batch of a flood

Message = tuple[str, str]


@dataclass(frozen=True)
class Load:
    """Devices that each publish one JSON message of `width` values at each of `times`."""

    devices: int
    width: int
    times: range

    @property
    def points(self) -> int:
        return self.devices * self.width

    def settings(self) -> str:
        kinds = chain(repeat('kind = "power", unit = "kW"', METERS), repeat('kind = "sensor"'))
        return '[sites.hq]\ntimezone = "UTC"\n[sites.hq.points]\n' + "".join(
            f'd{unit}_v{key} = {{ topic = "bas/d{unit}", value = "v{key}", time = "ts", {next(kinds)} }}\n'
            for unit, key in product(range(self.devices), range(self.width))
        )

    def messages(self) -> list[Message]:
        """Values of none to three decimals. The devices do not take their turns in the settings' order."""
        chance = random.Random(0)
        return [
            (f"bas/d{device}", json.dumps({"ts": stamp} | self._values(chance)))
            for stamp in self.times
            for device in chance.sample(range(self.devices), self.devices)
        ]

    def _values(self, chance: random.Random) -> dict[str, float]:
        return {
            f"v{key}": round(chance.gauss(230, 20), chance.randrange(4) or None) for key in range(self.width)
        }


def last_hour(devices: int, width: int, every: int) -> Load:
    """It ends on the hour, so that each point's step closes."""
    end = now() // HOUR * HOUR
    return Load(devices, width, range(end - HOUR, end + 1, every))


@dataclass(frozen=True)
class Result:
    readings: int  # counted in InfluxDB
    dropped: int
    cpu_seconds: float
    wall_seconds: float

    @property
    def per_cpu_second(self) -> float:
        return self.readings / self.cpu_seconds

    @property
    def per_second(self) -> float:
        return self.readings / self.wall_seconds


Subscriber = Callable[[Path, Mosquitto, InfluxDB, Load], AbstractContextManager[psutil.Process]]


@contextmanager
def loadvane(folder: Path, broker: Mosquitto, influxdb: InfluxDB, load: Load) -> Iterator[psutil.Process]:
    forwarding = f'influxdb = {{ url = "{influxdb.url}", database = "building" }}\n'
    with Daemon(folder, broker, forwarding + load.settings()) as daemon:
        yield psutil.Process(daemon.start().process.pid)
        if load.times[-1] - load.times[0] >= HOUR:
            whole = _count(influxdb, f"steps WHERE time = {load.times[0]}ms AND completeness = 1")
            assert whole == load.points, "the roll-up was not over when the time was taken"


@contextmanager
def script(_folder: Path, broker: Mosquitto, influxdb: InfluxDB, _load: Load) -> Iterator[psutil.Process]:
    command = [sys.executable, "-m", "benchmarks.usual_script", str(broker.port), influxdb.url]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline(), "the script did not subscribe"
            yield psutil.Process(process.pid)
        finally:
            process.kill()


def measure(
    subscriber: Subscriber,
    load: Load,
    broker_settings: str = NO_QUEUE_LIMIT,
    *,
    is_burst: bool = False,
    when_ready: Callable[[psutil.Process], None] = lambda _: None,
) -> Result:
    """Starting up is not counted, and neither is each device's first message."""
    messages = load.messages()
    first, rest = messages[: load.devices], messages[load.devices :]
    with (
        tempfile.TemporaryDirectory() as folder,
        Mosquitto(Path(folder, "mosquitto"), broker_settings) as broker,
        InfluxDB(Path(folder, "influxdb")) as influxdb,
    ):
        influxdb.query("CREATE DATABASE building")
        with subscriber(Path(folder), broker, influxdb, load) as process:
            _publish(broker, first, STREAM)
            wait_for(lambda: _count(influxdb, "telemetry") == load.points, "the first readings")
            wait_until_idle(process)
            when_ready(process)
            cpu_before = _cpu_seconds(process)
            began = _publish(broker, rest, len(rest) if is_burst else STREAM)
            sent = len(messages) * load.width
            stored, ended = _last_arrival(influxdb, sent)
            assert stored == sent or broker_settings == DEFAULTS, f"only {stored} of {sent} readings arrived"
            wait_until_idle(process)
            return Result(
                stored - load.points, sent - stored, _cpu_seconds(process) - cpu_before, ended - began
            )


def wait_until_idle(process: psutil.Process) -> None:
    """For longer than the daemon may take to notice new readings."""
    wait_for(lambda: process.cpu_percent(1.5) < 3, "the subscriber to be idle", seconds=300)


def _publish(broker: Mosquitto, messages: list[Message], at_once: int) -> float:
    """At QoS 1, as fast as the broker takes them. Returns when the first was sent."""
    client, began = Client(CallbackAPIVersion.VERSION2), None
    client.max_inflight_messages_set(0)
    client.on_socket_register_write = lambda *_: None  # so that only `loop` sends
    client.connect("127.0.0.1", broker.port)

    def wait_for_broker(message: MQTTMessageInfo) -> None:
        while not message.is_published():
            assert not client.loop(), "the publisher lost the broker"

    for start in range(0, len(messages), at_once):
        sent = [client.publish(*message, qos=1) for message in messages[start : start + at_once]]
        began = began or time.monotonic()
        wait_for_broker(sent[0])
    wait_for_broker(sent[-1])
    client.disconnect()
    client.loop()
    return began


def _last_arrival(influxdb: InfluxDB, sent: int) -> tuple[int, float]:
    """How many readings InfluxDB has got in the end, and when the last came."""
    stored, when = 0, time.monotonic()
    while stored < sent and time.monotonic() - when < LOST_AFTER_SECONDS:
        time.sleep(POLL_SECONDS)
        if (counted := _count(influxdb, "telemetry")) > stored:
            stored, when = counted, time.monotonic()
    return stored, when


def _count(influxdb: InfluxDB, source: str) -> int:
    return sum(row["count"] for row in influxdb.query(f"SELECT count(value) FROM {source}"))


def _cpu_seconds(process: psutil.Process) -> float:
    """User and system time of all its threads and workers, even those that have ended."""
    return sum(sum(each.cpu_times()[:4]) for each in [process, *process.children(recursive=True)])
