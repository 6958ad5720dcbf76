"""An intake on its own thread, a publisher, and a decoder with no broker."""

from contextlib import contextmanager
from threading import Event, Thread

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from loadvane.config.loading import parse_settings
from loadvane.ingest.decoder import Decoder
from loadvane.ingest.formats.sparkplug_schema import payload_class
from loadvane.ingest.intake import Intake
from loadvane.store.database import open_database
from loadvane.store.points import points_of
from loadvane.store.problems import recent_problems
from tests.servers import wait_for

NOW = 1_767_261_600_000  # 2026-01-01 10:00 UTC
POWER = {"kind": "power", "unit": "kW"}


def settings_of(points, state_dir="unused", timezone="Europe/Berlin", **mqtt):
    points = {name: POWER | point for name, point in points.items()}
    sites = {"hq": {"timezone": timezone, "points": points}}
    return parse_settings({"state_dir": state_dir, "mqtt": mqtt, "sites": sites}, "the test")


class Bench:
    def __init__(self, settings, **stored):
        self.refusals = []
        self.decoder = Decoder(settings, lambda _, refusal: self.refusals.append(refusal), **stored)

    def send(self, topic, payload, now=NOW, **options):
        payload = payload.encode() if isinstance(payload, str) else payload
        samples = self.decoder.decode(topic, payload, now, **options)
        return [(target.name, time, value) for target, time, value in samples]

    @property
    def reasons(self):
        return [refusal.reason for refusal in self.refusals]


@contextmanager
def running(settings, wait=True):
    intake, stop = Intake(settings, lambda: None), Event()
    thread = Thread(target=intake.run, args=(stop,))
    thread.start()
    try:
        if wait:
            wait_for(lambda: intake.subscribed_since, "the subscription")
        yield intake
    finally:
        stop.set()
        thread.join()


@contextmanager
def publisher(port):
    client = Client(CallbackAPIVersion.VERSION2)
    client.max_inflight_messages_set(0)
    client.connect("127.0.0.1", port)
    client.loop_start()
    wait_for(client.is_connected)
    yield client
    client.disconnect()
    client.loop_stop()


def publish(port, messages, retain=False, qos=1):
    with publisher(port) as client:
        for sent in [client.publish(topic, payload, qos, retain) for topic, payload in messages]:
            sent.wait_for_publish(60)


def stored(settings, name, columns="value"):
    with open_database(settings.state_dir) as db:
        query = f"SELECT {columns} FROM readings JOIN points ON id = point WHERE name = ? ORDER BY time"
        return [row if len(row) > 1 else row[0] for row in db.execute(query, (name,))]


def wait_for_readings(settings, name, count, columns="value"):
    wait_for(lambda: len(stored(settings, name)) >= count, f"{count} readings of {name}")
    return stored(settings, name, columns)


def problems(settings):
    with open_database(settings.state_dir) as db:
        return {(problem.subject, problem.reason): problem.times for problem in recent_problems(db)}


def heard_at(settings):
    with open_database(settings.state_dir) as db:
        return {point.name: point.heard_at for point in points_of(db, "hq")}


def sparkplug(*metrics, time=NOW, seq=None):
    return payload_class()(timestamp=time, metrics=metrics, seq=seq).SerializeToString()
