"""One site's pipeline in this process, with real but very small models."""

import pandas as pd

from loadvane.clock import millis
from loadvane.config.loading import parse_settings
from loadvane.pipeline.runner import SiteRunner
from loadvane.simulate.office import simulate_office
from loadvane.store.alarms import events_after, find_alarms
from loadvane.store.database import transaction
from loadvane.store.forecasts import forecasts_between
from loadvane.store.points import point_id
from loadvane.store.readings import add_readings
from loadvane.worker.pool import Workers
from loadvane_models.series.calendar import Calendar

START = pd.Timestamp("2025-06-02", tz="UTC")  # a Monday
METER = {"kind": "power", "unit": "kW", "topic": "bas/meter"}
SMALL_MODELS = {"ga_tcn": {"epochs": 1}, "ensemble": {"regressor": "lasso", "clusters": 1}}


def day(number, hour=0):
    return START + pd.Timedelta(days=number, hours=hour)


def office(days, freq="h"):
    return simulate_office(pd.date_range(START, day(days), freq=freq), Calendar())


class Rig:
    def __init__(self, db, folder, points=None, **site):
        site = {"timezone": "UTC", "models": SMALL_MODELS, "points": points or {"main": METER}} | site
        self.settings = parse_settings({"state_dir": folder / "state", "sites": {"hq": site}}, "the test")
        self.db = db
        self.restart()

    def restart(self, workers=None):
        self.runner = SiteRunner(self.db, self.settings, "hq", workers or Workers.inline())

    def key(self, name="main"):
        return str(point_id(self.db, "hq", name))

    def store(self, table, heard_at=None):
        names = [name for name in table if self.settings.sites["hq"].point(name)]
        rows = [
            (int(self.key(n)), millis(t), v, None, 0) for n in names for t, v in table[n].dropna().items()
        ]
        with transaction(self.db):
            add_readings(self.db, rows, heard_at)

    def run(self, table=None):
        if table is not None:
            self.store(table)
        for _ in self.runner.catch_up(self.runner.roll_up()):
            pass

    def forecasts(self, name="main"):
        return forecasts_between(self.db, int(self.key(name)), 0, 2**62)

    def alarms(self):
        return find_alarms(self.db)

    def events(self):
        return [(str(logged.event.name), str(logged.event.alarm.kind)) for logged in events_after(self.db, 0)]
