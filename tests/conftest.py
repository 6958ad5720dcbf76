import os

import pytest
import structlog
from hypothesis import settings

from loadvane.store.database import open_database
from tests.servers import InfluxDB, Mosquitto

# Tests run side by side, one to a core.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("quick", derandomize=True, max_examples=100, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def default_logs():
    """A command that is run in this process sets the log level, which must not reach the next test."""
    yield
    structlog.reset_defaults()


@pytest.fixture
def db(tmp_path):
    with open_database(tmp_path / "state", durable=False) as database:
        yield database


@pytest.fixture
def mosquitto(tmp_path):
    with Mosquitto(tmp_path / "mosquitto") as server:
        yield server


@pytest.fixture
def influxdb(tmp_path):
    with InfluxDB(tmp_path / "influxdb") as server:
        server.query("CREATE DATABASE building")
        yield server
