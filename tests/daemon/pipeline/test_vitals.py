from loadvane.clock import millis
from loadvane.pipeline.standing import meter_state
from loadvane.pipeline.vigil import keep_vigil
from loadvane.pipeline.vitals import read_vitals
from tests.daemon.pipeline.site_rig import METER, Rig, day, office


def test_lag_is_what_was_read_and_not_judged_and_a_dead_meter_has_none(db, tmp_path):
    rig, readings = Rig(db, tmp_path, {"main": METER, "cooling": METER}), office(2)

    def lag_hours():
        (site,) = read_vitals(db, rig.settings)
        return site.lag_seconds / 3600

    assert lag_hours() == 0
    rig.store(readings[: day(1)])
    assert lag_hours() == 24
    rig.run()
    assert lag_hours() == 0
    rig.store(readings.loc[day(1) : day(1, 5), ["main"]])
    assert lag_hours() == 5
    rig.run()
    assert lag_hours() == 0


def test_meters_behind_a_dead_gateway_are_in_alarm_though_it_counts_once(db, tmp_path):
    rig = Rig(db, tmp_path, {"main": METER, "cooling": METER})
    rig.store(office(1, "15min"), heard_at=millis(day(1)))
    rig.run()

    keep_vigil(rig.runner, millis(day(0)), millis(day(1, 3)))

    (site,), (alarm,) = read_vitals(db, rig.settings), rig.alarms()
    assert (alarm.kind, sum(site.open_alarms.values())) == ("gateway", 1)
    assert meter_state(db, rig.runner.roster, rig.runner.state, rig.key())["in_alarm"]
