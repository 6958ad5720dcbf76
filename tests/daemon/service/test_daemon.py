from threading import Event

import pytest

from loadvane.service.daemon import PartFailedError, supervise
from tests.running import Daemon
from tests.servers import Mosquitto, is_listening

SITE = '[sites.hq]\ntimezone = "UTC"\npoints.main = { topic = "bas/main", kind = "power" }'


class Steady:
    name = "steady"

    def run(self, stop):
        stop.wait()
        self.stopped = True


class Failing:
    name = "failing"

    def __init__(self, run):
        self.run = run


@pytest.mark.parametrize("run", [lambda stop: 1 / 0, lambda stop: None], ids=["raises", "returns"])
def test_a_thread_that_dies_ends_the_daemon(run):
    steady = Steady()

    with pytest.raises(PartFailedError, match="failing"):
        supervise([steady, Failing(run)], Event())
    assert steady.stopped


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
