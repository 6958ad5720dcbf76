"""An import beside a daemon that is running."""

import pandas as pd

from loadvane.clock import HOUR, now
from tests.daemon.history.test_importing import wavy
from tests.running import Building, Daemon

SETTINGS = """
[sites.hq]
timezone = "UTC"
[sites.hq.points.main]
topic = "bas/hq/main"
value = "v"
time = "ts"
kind = "power"
unit = "kW"
alarms.high_limit = 90
"""


def test_history_raises_no_alarm_and_the_live_readings_after_it_do(tmp_path, mosquitto):
    index = pd.date_range(end=pd.Timestamp(now() // HOUR * HOUR, unit="ms", tz="UTC"), periods=240, freq="h")
    table = pd.DataFrame({"main": wavy(240)}, index.rename("time"))
    table.iloc[170:194] += 60
    table.iloc[-5:] += 60
    table[:-8].to_csv(tmp_path / "history.csv")
    with Building(mosquitto) as building, Daemon(tmp_path, mosquitto, SETTINGS).start() as daemon:
        building.send(table[-8:-6])
        assert "Stored 232 new" in daemon.command("import", tmp_path / "history.csv").stdout
        assert "Stored 0 new" in daemon.command("import", tmp_path / "history.csv").stdout
        building.send(table[-6:])
        daemon.wait_for(lambda: building.messages("hq/alarms"), "the live fault's alarm")
        onsets = {pd.Timestamp(alarm["onset"]) for alarm in daemon.get("/api/v1/alarms").json()}
        onsets |= {pd.Timestamp(event["onset"]) for event in building.messages("hq/alarms")}
    assert min(onsets) >= index[-8]
