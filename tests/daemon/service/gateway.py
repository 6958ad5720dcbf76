"""A daemon on a thread of the test's own process, with a webhook that keeps what it is told."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import structlog

from loadvane.clock import MINUTE
from loadvane.config.loading import load_settings
from loadvane.service.daemon import Daemon
from loadvane.store.alarms import find_alarms
from loadvane.store.database import open_database
from tests import running
from tests.daemon.ingest.rig import publish
from tests.servers import is_listening, wait_for
from tests.stand_in import stand_in

START = 1_750_000_000_000
SETTINGS = """
health.alarm_after = "1s"
notify.routes.caretaker = {{ via = "webhook", url = "{webhook}", gather = "0.1s", sites = ["annex"] }}
{more}
[sites.hq]
timezone = "UTC"
points.main = {{ topic = "bas/main", value = "v", time = "ts", kind = "power" }}
points.valve = {{ topic = "bas/valve", kind = "power", on_change = true }}
[sites.annex]
timezone = "UTC"
points.main = {{ kind = "power" }}
"""


def numbered(number, start=START):
    return json.dumps({"ts": start + number * MINUTE, "v": number})


def stored_values(state_dir, name="main"):
    with open_database(state_dir) as db:
        query = "SELECT value FROM readings JOIN points ON id = point WHERE name = ? ORDER BY time"
        return [value for (value,) in db.execute(query, (name,))]


class Gateway:
    def __init__(self, folder, broker, more=""):
        self._stack, self.broker, self.state_dir, self.daemon = ExitStack(), broker, folder / "state", None
        self.webhook = self._stack.enter_context(stand_in(lambda _: (200, b"")))
        self._thread = self._stack.enter_context(ThreadPoolExecutor(1))
        # It writes the settings, and can also run them in a process of their own.
        self.process = self._stack.enter_context(
            running.Daemon(folder, broker, SETTINGS.format(webhook=self.webhook.url, more=more))
        )
        self.config, self.settings = self.process.config, load_settings(self.process.config)

    def launch(self):
        self.daemon = Daemon(self.config)
        self.ending = self._thread.submit(self.daemon.run)
        return self

    def start(self):
        wait_for(self.launch().is_ready, "a subscribed daemon")
        return self

    def stop(self):
        self.daemon.ask_to_stop()
        self.ending.result(60)

    def is_ready(self):
        assert self.daemon is None or not self.ending.done(), self.ending.result()
        return is_listening(self.process.port) and self.healthz().is_success

    def healthz(self):
        wait_for(lambda: is_listening(self.process.port), "the console")
        return self.process.get("/healthz")

    def problems(self):
        return self.healthz().json()["problems"]

    def send(self, numbers, start=START):
        publish(self.broker.port, [("bas/main", numbered(number, start)) for number in numbers])

    def values(self, name="main"):
        return stored_values(self.state_dir, name)

    def alarms(self, **filters):
        with open_database(self.state_dir) as db:
            return find_alarms(db, **filters)

    def notices(self):
        """Each alarm of each notice."""
        return [
            alarm for request in self.webhook.requests for alarm in json.loads(request.lines[0])["alarms"]
        ]

    def told(self):
        return [(alarm["event"], alarm["title"]) for alarm in self.notices()]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self._stack:
            if self.daemon and not self.ending.done():
                self.stop()
        structlog.reset_defaults()
