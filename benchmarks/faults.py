"""Kill the daemon, the broker and InfluxDB while numbered readings flow, then count what came through.

Run it from the repository's root: python -m benchmarks.faults

One site sends the numbers, 100 to a message, one of them as energy. Another is an office with a fault each
week, watched with tiny models; its alarms have to be those of a backtest of the same readings.
"""

import json
import random
import tempfile
import time
from collections import Counter
from pathlib import Path
from threading import Thread
from typing import NamedTuple

import numpy as np
import pandas as pd
from paho.mqtt.client import CallbackAPIVersion, Client

from loadvane.simulate.office import leave_lights_on, simulate_office
from loadvane.store.database import open_database
from loadvane_models.series.calendar import Calendar
from tests.running import Daemon
from tests.servers import InfluxDB, Mosquitto, wait_for
from tests.stand_in import stand_in

WIDTH = 100
START = pd.Timestamp("2025-05-01", tz="UTC")
START_MS, MINUTE = START.value // 10**6, 60_000
PATIENCE_SECONDS = 900
SETTINGS = """
influxdb = {{ url = "{influxdb}", database = "building" }}
notify.routes.all = {{ via = "webhook", url = "{webhook}", severity = "minor", gather = "1s" }}

[sites.hq]
timezone = "Europe/London"
country = "GB"
models = {{ ga_tcn.epochs = 1, ensemble = {{ regressor = "lasso", clusters = 1 }} }}
points.main = {{ topic = "bas/main", value = "kw", time = "ts", kind = "power", unit = "kW" }}

[sites.plant]
timezone = "UTC"
points.energy = {{ topic = "bas/plant", value = "kwh", time = "ts", kind = "energy", unit = "kWh" }}
points."n{{i}}" = {{ topic = "bas/plant", value = "n.{{i}}", time = "ts", kind = "sensor" }}
"""


class Plan(NamedTuple):
    kills: int = 100
    outages: int = 20  # of the broker, and as many of InfluxDB
    hours: int = 167  # of numbered readings, each minute
    weeks: int = 20  # with a fault in the office
    seed: int = 0


class Plant:
    """Publishes at QoS 1 and hears the alarms, in a session that outlasts the broker's restarts."""

    def __init__(self, broker):
        self.events, self.judged_until = [], START
        self.client = client = Client(CallbackAPIVersion.VERSION2, "plant", clean_session=False)
        client.on_connect = lambda *_: client.subscribe([("loadvane/hq/#", 1)])
        client.on_message = self._hear
        client.reconnect_delay_set(0.2, 1)
        client.connect("127.0.0.1", broker.port)
        client.loop_start()

    def _hear(self, _client, _data, message):
        if message.topic.endswith("/alarms"):
            self.events.append(json.loads(message.payload))
        elif message.topic.endswith("/forecast"):
            self.judged_until = pd.Timestamp(json.loads(message.payload)["time"])

    def send(self, messages, seconds):
        for topic, payload in messages:
            self.client.publish(topic, json.dumps(payload), qos=1)
            time.sleep(seconds / len(messages))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.disconnect()
        self.client.loop_stop()


def office(weeks):
    fridays = pd.date_range("2025-05-30T19:00Z", periods=weeks, freq="7D")
    times = pd.date_range(START, fridays[-1] + pd.Timedelta(days=5), freq="h")
    readings = simulate_office(times, Calendar("Europe/London", "GB"))
    for friday in fridays:
        readings = leave_lights_on(readings, friday, friday + pd.Timedelta(hours=30))
    return readings["main"]


def numbered(minute):
    """Each reading's value is its own number."""
    first = minute * WIDTH
    values = {str(i): first + i for i in range(1, WIDTH)}
    return "bas/plant", {"ts": START_MS + minute * MINUTE, "kwh": first, "n": values}


def share(items, turn, turns):
    return items[len(items) * turn // turns : len(items) * (turn + 1) // turns]


def torment(plan, daemon, broker, influxdb, plant, main, minutes):
    """Each turn sends a share of the readings, perhaps across an outage, and ends in a kill."""
    dice, kills, models = random.Random(plan.seed), Counter(), daemon.config.with_name("state") / "models"
    outages = {server: dice.sample(range(plan.kills), plan.outages) for server in (broker, influxdb)}
    for turn in range(plan.kills):
        hours = share(main, turn, plan.kills)
        messages = [("bas/main", {"ts": when.isoformat(), "kw": kw}) for when, kw in hours.items()]
        messages += map(numbered, share(range(minutes), turn, plan.kills))
        daemon.start()
        sender = Thread(target=plant.send, args=(messages, 1))
        sender.start()
        for server, turns in outages.items():
            if turn in turns:
                time.sleep(dice.uniform(0, 0.5))
                # Mosquitto holds its queues in memory, and saves them only if it is asked to stop.
                server.stop() if server is broker else server.__exit__()
                time.sleep(dice.uniform(0.2, 1.5))
                server.start()
        if turn % 4 == 3:  # or the models would never get far enough to be interrupted
            before, heard = set(models.glob("*")), len(plant.events)
            deadline, moment = time.monotonic() + PATIENCE_SECONDS, None
            while moment is None:
                assert daemon.process.poll() is None, daemon.log.read_text()
                assert time.monotonic() < deadline, "the pipeline has stopped"
                time.sleep(0.002)
                moments = {
                    "as a new model was saved": set(models.glob("*")) - before,
                    "as an alarm was published": len(plant.events) > heard and turn % 8 == 3,
                    "with all judged": plant.judged_until >= hours.index[-1],
                }
                moment = next((name for name, has_come in moments.items() if has_come), None)
        else:
            time.sleep(dice.uniform(0, 1.2))
            moment = "at random"
        daemon.kill()
        kills[moment] += 1
        sender.join()
    return dict(kills)


def count(numbers, expected):
    """Of what should be 0, 1, 2 and so on: how many are missing, and how many too many."""
    distinct = len(np.intersect1d(numbers, np.arange(expected)))
    return expected - distinct, len(numbers) - distinct


def count_readings(daemon, influxdb, minutes):
    with open_database(daemon.config.with_name("state")) as db:
        of_plant = "JOIN points ON id = point WHERE site = 'plant'"
        stored = [value for (value,) in db.execute(f"SELECT value FROM readings {of_plant}")]
    forwarded = [
        row["value"]
        for name in ["energy", *(f"n{i}" for i in range(1, WIDTH))]
        for row in influxdb.query(f"SELECT value FROM telemetry WHERE site = 'plant' AND point = '{name}'")
    ]
    steps = influxdb.query("SELECT value FROM steps WHERE point = 'energy'")[: minutes // 60]
    hourly = (np.arange(minutes - 1) * WIDTH).reshape(-1, 60).sum(axis=1)
    right = sum(np.isclose(step["value"], due, rtol=1e-9) for step, due in zip(steps, hourly, strict=False))
    counts = [count(numbers, minutes * WIDTH) for numbers in (stored, forwarded)]
    return {
        "readings": minutes * WIDTH,
        "lost": max(lost for lost, _ in counts),
        "double-counted": max(extra for _, extra in counts),
        "wrong hours of energy": len(hourly) - int(right),
    }


def count_alarms(expected, plant, webhook, influxdb):
    due = {
        (name, row.id, getattr(row, name)) for row in expected.itertuples() for name in ("raised", "cleared")
    }
    due = {transition for transition in due if isinstance(transition[2], str)}
    events = [event for event in plant.events if event["event"] in ("raised", "cleared")]
    published = {(event["event"], event["id"], event[event["event"]]) for event in events}
    told = {alarm["id"] for request in webhook.requests for alarm in json.loads(request.lines[0])["alarms"]}
    forwarded = {(row["event"], row["id"]) for row in influxdb.query("SELECT * FROM alarms")}
    return {
        "alarms": len(expected),
        "transitions not on MQTT": len(due - published),
        "transitions not in the backtest": len(published - due),
        "transitions not in InfluxDB": len({transition[:2] for transition in due} - forwarded),
        "alarms not sent to the webhook": len(set(expected["id"]) - told),
        "repeats on MQTT, with the same id": len(events) - len(published),
    }


def run(folder, plan):
    main, minutes = office(plan.weeks), plan.hours * 60 + 1
    main.to_csv(folder / "office.csv")
    queues = f"allow_anonymous true\nmax_queued_messages 0\npersistence true\npersistence_location {folder}/"
    with (
        Mosquitto(folder / "broker", queues) as broker,
        InfluxDB(folder / "influxdb") as influxdb,
        stand_in(lambda _: (200, b"")) as webhook,
        Daemon(folder, broker, SETTINGS.format(influxdb=influxdb.url, webhook=webhook.url)) as daemon,
        Plant(broker) as plant,
    ):
        kills = torment(plan, daemon, broker, influxdb, plant, main, minutes)
        daemon.start()
        daemon.wait_for(lambda: plant.judged_until >= main.index[-1], "the office", PATIENCE_SECONDS)
        daemon.command(
            *("backtest", folder / "office.csv", "--site", "hq"),
            *("--from", START.isoformat(), "--out", folder / "backtest"),
        )
        expected = pd.read_csv(folder / "backtest" / "alarms.csv", dtype=str)
        with open_database(folder / "state") as db:
            waiting = "SELECT 1 FROM spool UNION SELECT 1 FROM points WHERE changed_from NOT NULL"
            wait_for(lambda: not db.execute(waiting).fetchone(), "the spool to empty", PATIENCE_SECONDS)
        time.sleep(3)  # the webhook's notices gather for a second
        counts = count_readings(daemon, influxdb, minutes) | count_alarms(expected, plant, webhook, influxdb)
    return {"kills": kills, "outages of each server": plan.outages} | counts


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for name, figure in run(Path(scratch), Plan()).items():
            print(f"{name}: {figure}")
