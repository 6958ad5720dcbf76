import time

import pytest
from msgspec.structs import replace

from loadvane.alarms.actions import AlarmAction, Verb
from loadvane.alarms.health import Complaint, health_events
from loadvane.clock import now
from loadvane.errors import ActionError
from loadvane.pipeline import live
from loadvane.pipeline.requests import submit
from tests.daemon.service.gateway import Gateway
from tests.servers import Mosquitto, wait_for
from tests.stand_in import stand_in

DEAF = "loadvane is not getting its readings"


def test_a_broker_that_is_down_is_one_alarm_across_a_restart_and_clears_when_it_is_back(tmp_path):
    broker = Mosquitto(tmp_path / "broker")
    with Gateway(tmp_path, broker) as gateway:
        gateway.launch()
        (notice,) = wait_for(gateway.notices, "the alarm")
        assert (notice["kind"], notice["title"]) == ("health", DEAF)
        assert "Connection refused" in notice["message"]
        for page in ("/", "/alarms", f"/alarms/{notice['id']}"):
            assert DEAF in gateway.process.get(page).text
        submit(gateway.settings, AlarmAction(Verb.ACKNOWLEDGE, "hq", (notice["id"],), who="Ann"))
        with pytest.raises(ActionError):
            submit(gateway.settings, AlarmAction(Verb.DISMISS, "hq", (notice["id"],)))
        gateway.stop()
        gateway.launch()
        time.sleep(2)
        assert [alarm.status for alarm in gateway.alarms()] == ["acknowledged"]

        with broker:
            wait_for(lambda: ("cleared", DEAF) in gateway.told(), "the all clear")
            assert gateway.told() == [("raised", DEAF), ("cleared", DEAF)]


def test_a_short_outage_is_no_alarm(gateway):
    gateway.config.write_text(gateway.config.read_text().replace('"1s"', '"5min"'))
    gateway.start().broker.stop()
    wait_for(lambda: "mqtt" in gateway.problems())
    gateway.daemon._always.parts[1]._review(gateway.daemon._situation())

    assert gateway.alarms() == []


def test_no_meter_is_called_silent_while_the_broker_is_away(tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(live, "keep_vigil", lambda _, since, present: asked.append(present - since))
    with Gateway(tmp_path, Mosquitto(tmp_path / "never started")) as gateway:
        wait_for(gateway.launch().notices, "the alarm")
        asked.clear()
        gateway.daemon._working.parts[0].on_minute()

        assert wait_for(lambda: asked)[0] < 900


def test_a_refused_login_to_influxdb_is_an_alarm_and_loses_nothing(tmp_path, mosquitto):
    answers = [(401, {"error": "authorization failed"})]
    with (
        stand_in(lambda _: answers[-1]) as influxdb,
        Gateway(tmp_path, mosquitto, f'influxdb = {{ url = "{influxdb.url}", database = "b" }}') as gateway,
    ):
        gateway.start().send(range(10))
        assert "Check the username and password" in wait_for(gateway.notices, "the alarm")[0]["message"]
        assert "influxdb" in gateway.problems()

        answers.append((204, b""))
        wait_for(lambda: len(gateway.told()) == 2, "the all clear")

        assert gateway.told()[1] == ("cleared", "loadvane cannot write to InfluxDB")
        assert gateway.healthz().json()["figures"]["influxdb"]["lines_written"] >= 10


def test_the_heartbeat_stops_while_loadvane_is_deaf_and_its_url_stays_secret(tmp_path, mosquitto):
    answers = [(200, b"")]
    with (
        stand_in(lambda _: answers[-1]) as monitor,
        Gateway(
            tmp_path, mosquitto, f'heartbeat = {{ url = "{monitor.url}/s3cret", every = "0.1s" }}'
        ) as gateway,
    ):
        gateway.start()
        assert wait_for(lambda: monitor.requests)[0].path == "/s3cret"
        answers.append((404, b""))
        assert "s3cret" not in wait_for(lambda: gateway.problems().get("heartbeat"))

        mosquitto.stop()
        wait_for(lambda: ("raised", DEAF) in gateway.told(), "the alarm")
        beats = len(monitor.requests)
        time.sleep(0.5)
        assert len(monitor.requests) == beats


def test_a_shelf_expires_and_an_alarm_moves_when_its_site_leaves_the_settings():
    due = {"mqtt": Complaint("Deaf", "Check it.", now())}
    (raised,) = health_events([], due, (), "hq", 10)
    shelved = replace(raised.alarm, shelved_until=20)

    assert health_events([shelved], due, (), "hq", 19) == []
    assert [event.name for event in health_events([shelved], due, (), "hq", 20)] == ["unshelved"]
    assert [event.name for event in health_events([shelved], due, (), "annex", 19)] == ["cleared", "raised"]
