"""The main job, through real Mosquitto and InfluxDB."""

import json
import subprocess
import sys

import pandas as pd
import pytest

from loadvane.simulate.office import leave_lights_on, simulate_office
from loadvane_models.series.calendar import Calendar
from tests.running import COMMAND, Building, Daemon, loadvane

CALENDAR = Calendar("Europe/London", "GB")
POINTS = {
    "main_kw": 'kind = "power", unit = "kW"',
    "heating_kw": 'kind = "power", unit = "kW"',
    "outdoor_temp_c": 'kind = "sensor", unit = "°C"',
}
ALARM_COLUMNS = ["meter", "kind", "raised", "cleared"]


def site_settings(points, extra=""):
    lines = (
        f'{name} = {{ topic = "bas/hq/{name}", value = "v", time = "ts", {rest} }}'
        for name, rest in points.items()
    )
    return (
        f'{extra}\n[sites.hq]\ntimezone = "Europe/London"\ncountry = "GB"\n[sites.hq.points]\n'
        + "\n".join(lines)
    )


def readings_with_faults(times, *faults):
    office = simulate_office(times, CALENDAR)
    for start, end in faults:
        office = leave_lights_on(office, pd.Timestamp(start), pd.Timestamp(end))
    return office[["main", "heating", "outdoor_temp"]].set_axis(list(POINTS), axis="columns")


def events(building, name):
    return [event for event in building.messages("hq/alarms") if event["event"] == name]


def judged_until(building, meter):
    return pd.Timestamp(building.latest(f"hq/{meter}/forecast").get("time", "2000-01-01T00:00Z"))


def test_daemon_stores_every_reading_and_agrees_with_the_backtest_across_a_restart(
    tmp_path, mosquitto, influxdb
):
    times = pd.date_range("2025-02-10", "2025-04-10", freq="h", tz="UTC")  # the clocks change on the way
    readings = readings_with_faults(times, ("2025-03-21T19:00Z", "2025-03-24T07:00Z"))
    readings.to_csv(tmp_path / "readings.csv")
    midway = pd.Timestamp("2025-03-22T12:00Z")
    settings = site_settings(POINTS, f'influxdb = {{ url = "{influxdb.url}", database = "building" }}')

    with Building(mosquitto) as building, Daemon(tmp_path, mosquitto, settings) as daemon:
        daemon.start()
        building.send(readings[:midway])
        daemon.wait_for(lambda: judged_until(building, "main_kw") >= midway, "the first half to be judged")
        (open_alarm,) = (a for a in daemon.get("/api/v1/alarms").json() if a["cleared"] is None)
        daemon.stop()
        assert building.heard["loadvane/status"][-1] == b"offline"
        building.send(readings[midway:].iloc[1:100])  # these wait at the broker
        daemon.start()
        building.send(readings[midway:].iloc[100:])
        for meter in ("main_kw", "heating_kw"):
            daemon.wait_for(lambda m=meter: judged_until(building, m) >= times[-1], "the rest to be judged")
        daemon.wait_for(lambda: len(influxdb.query("SELECT * FROM telemetry")) == readings.size, "InfluxDB")
        daemon.wait_for(lambda: influxdb.query("SELECT * FROM alarms"), "the alarm in InfluxDB")
        cards = json.loads(daemon.command("models", "--json").stdout)
        outlook = building.latest("hq/main_kw/forecast")["outlook"]
        daemon.command("export", "--site", "hq", "--out", tmp_path / "daemon")

    stored = pd.DataFrame(influxdb.query("SELECT * FROM telemetry WHERE site = 'hq'"))
    stored = stored.pivot(index="time", columns="point", values="value")[list(POINTS)]
    assert list(stored.index) == list(times.as_unit("ms").astype("int64"))
    assert (stored.to_numpy() == readings.to_numpy()).all()

    assert open_alarm["meter"] == "main_kw"
    assert "2025-03-21T20:00:00Z" <= open_alarm["raised"] <= "2025-03-22T00:00:00Z"
    for name in ("raised", "cleared"):
        assert [event["id"] for event in events(building, name)].count(open_alarm["id"]) == 1
    assert len(outlook) == 24
    assert {model["name"] for model in cards[0]["models"] if model["trained_on"]} == {
        "ga_tcn",
        "cluster_ensemble",
    }

    loadvane(
        *("backtest", tmp_path / "readings.csv", "--meter", "main_kw", "--meter", "heating_kw"),
        *("--timezone", "Europe/London", "--country", "GB", "--from", times[0].isoformat()),
        *("--out", tmp_path / "backtest"),
    )
    live, replayed = (pd.read_csv(tmp_path / folder / "alarms.csv") for folder in ("daemon", "backtest"))
    pd.testing.assert_frame_equal(live[ALARM_COLUMNS], replayed[ALARM_COLUMNS])
    live, replayed = (
        pd.read_csv(tmp_path / folder / "forecasts.csv", index_col=["time", "meter", "model"])
        .sort_index()
        .loc[:"2025-04-10T00:00:00Z", ["forecast", "lower", "upper"]]
        for folder in ("daemon", "backtest")
    )
    assert set(live.index.get_level_values("model")) == {"blend", "ga_tcn", "cluster_ensemble"}
    pd.testing.assert_frame_equal(live, replayed, rtol=1e-4)


def test_a_second_daemon_on_the_same_state_is_refused(tmp_path, mosquitto):
    with Daemon(tmp_path, mosquitto, site_settings(POINTS)) as daemon:
        daemon.start()
        second = daemon.command("run", check=False)

        assert second.returncode != 0
        assert "Another loadvane is using" in second.stderr
        assert "Daemon: ok" in daemon.command("status").stdout


@pytest.mark.timeout(400)
def test_the_demo_prints_its_alarm_in_plain_words(tmp_path, monkeypatch):
    (tmp_path / "httpx.py").write_text("raise SystemExit('A script of the user was run.')")
    monkeypatch.chdir(tmp_path)
    said = subprocess.check_output([sys.executable, "-P", *COMMAND[1:], "demo", "--once"], text=True)

    assert "ALARM  Main electricity" in said
    assert "Lighting accounts for" in said
    assert "£" in said
