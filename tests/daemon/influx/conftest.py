from threading import Event

import pytest

from loadvane.config.loading import parse_settings
from loadvane.influx.forwarder import Forwarder
from loadvane.store.database import transaction
from loadvane.store.points import point_id
from loadvane.store.readings import add_readings


@pytest.fixture
def settings_for(tmp_path):
    def build(url, **influxdb):
        table = {
            "state_dir": str(tmp_path / "state"),
            "influxdb": {"url": url, "database": "building"} | influxdb,
            "sites": {"hq": {"timezone": "UTC", "points": {"main": {"kind": "power", "unit": "kW"}}}},
        }
        return parse_settings(table, "the test")

    return build


@pytest.fixture
def store(db):
    def add(readings, name="main", site="hq"):
        with transaction(db):
            point = point_id(db, site, name)
            add_readings(db, [(point, time, value, None, 0) for time, value in readings])
        return point

    return add


@pytest.fixture
def drain(db, settings_for):
    def forward_all(url, **influxdb):
        forwarder = Forwarder(settings_for(url, **influxdb))
        while not forwarder.forward(db, Event()):
            pass
        return forwarder

    return forward_all
