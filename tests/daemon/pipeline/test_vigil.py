"""Timelines of what is watched by the clock."""

import numpy as np
import pandas as pd
import pytest

from loadvane.alarms.actions import AlarmAction, Verb
from loadvane.clock import MINUTE, millis
from loadvane.pipeline.requests import submit
from loadvane.pipeline.vigil import keep_vigil
from loadvane.store.database import transaction
from loadvane.store.readings import add_readings
from loadvane.store.steps import steps_between
from tests.daemon.pipeline.site_rig import METER, START, Rig, day, office

FOUR = dict.fromkeys(("main", "cooling", "heating", "plugs"), METER)


def live(rig, table, minutes, started=START):
    """Each row arrives at its own time, and the vigil is kept every five minutes."""
    for minute in range(*minutes, 5):
        now = START + pd.Timedelta(minutes=minute)
        if now in table.index:
            rig.store(table.loc[[now]], heard_at=millis(now))
        rig.runner.roll_up(millis(now))
        keep_vigil(rig.runner, millis(started), millis(now))


def without(table, names, first_minute, last_minute):
    gap = table.copy()
    gap.loc[START + pd.Timedelta(minutes=first_minute) : START + pd.Timedelta(minutes=last_minute), names] = (
        np.nan
    )
    return gap


def test_silence(db, tmp_path):
    rig = Rig(db, tmp_path, FOUR)
    readings = without(office(1, "5min"), ["main"], 65, 175)

    live(rig, readings, (0, 90))
    assert not rig.events()
    live(rig, readings, (90, 180))
    rig.restart()
    live(rig, readings, (180, 240))

    assert rig.events() == [("raised", "silent"), ("cleared", "silent")]
    assert rig.alarms()[0].meter == "main"


def test_a_dead_gateway_is_one_alarm_even_while_other_points_go_on(db, tmp_path):
    rig = Rig(db, tmp_path, FOUR)

    live(rig, without(office(1, "5min"), ["main", "cooling", "heating"], 65, 175), (0, 240))

    assert rig.events() == [("raised", "gateway"), ("cleared", "gateway")]


def test_a_meter_that_stays_dead_when_its_gateway_returns_gets_its_own_alarm(db, tmp_path):
    rig = Rig(db, tmp_path, FOUR)

    live(rig, without(without(office(1, "5min"), list(FOUR), 65, 175), ["main"], 65, 999), (0, 240))

    assert rig.events() == [("raised", "gateway"), ("cleared", "gateway"), ("raised", "silent")]


def test_a_silent_meter_speaks_for_its_sub_meters_until_it_is_back(db, tmp_path):
    part = METER | {"part_of": "main"}
    rig = Rig(db, tmp_path, {"lighting": part, "main": METER, "plugs": part, "cooling": METER})
    readings = without(without(office(1, "5min"), ["main"], 65, 175), ["lighting"], 60, 180)

    live(rig, without(readings, ["plugs"], 65, 999), (0, 240))

    assert rig.events() == [("raised", "silent"), ("cleared", "silent"), ("raised", "silent")]
    assert [alarm.meter for alarm in rig.alarms()] == ["main", "plugs"]


def test_a_meter_and_its_sub_meters_that_stopped_while_the_daemon_was_away_are_one_alarm(db, tmp_path):
    part = METER | {"part_of": "main"}
    rig = Rig(db, tmp_path, {"lighting": part, "main": METER, "plugs": part, "cooling": METER})
    readings = without(office(1, "5min"), ["lighting", "main", "plugs"], 65, 999)

    live(rig, readings, (0, 70))
    live(rig, readings, (180, 240), started=day(0, 3))

    assert [alarm.meter for alarm in rig.alarms()] == ["main"]


def test_the_daemons_own_absence_is_not_a_meters_silence(db, tmp_path):
    rig, readings = Rig(db, tmp_path), office(1, "15min")
    live(rig, readings, (0, 65))

    rig.restart()
    live(rig, readings, (305, 400), started=START + pd.Timedelta(minutes=305))

    assert not rig.events()


def test_a_meter_that_was_never_heard_is_silent_and_stays_so_after_a_restart(db, tmp_path):
    rig, nothing = Rig(db, tmp_path), office(1).iloc[:0]
    live(rig, nothing, (0, 300))

    rig.restart()
    live(rig, nothing, (300, 320), started=day(0, 5))

    assert rig.events() == [("raised", "silent")]


def test_on_change(db, tmp_path):
    """Saying nothing is no silence until its siblings stop too; then there is a gap, and one alarm."""
    rig = Rig(db, tmp_path, {"main": METER, "cooling": METER, "heating": METER | {"on_change": True}})
    readings = without(without(office(1, "5min"), ["heating"], 5, 9999), ["main", "cooling"], 365, 9999)

    live(rig, readings, (0, 360))
    assert not rig.events()
    live(rig, readings, (360, 600))

    steps = steps_between(db, int(rig.key("heating")), millis(day(0)), millis(day(1)))["value"]
    assert steps[: day(0, 5)].tolist() == [readings["heating"].iloc[0]] * 6
    assert steps[day(0, 7) :].isna().all()
    assert rig.events() == [("raised", "gateway")]


def test_an_on_change_point_is_silent_once_its_source_says_that_it_is_offline(db, tmp_path):
    rig, readings = Rig(db, tmp_path, {"main": METER | {"on_change": True}}), office(1, "6h")
    live(rig, readings, (0, 60))
    with transaction(db):
        add_readings(db, [(int(rig.key()), millis(day(0, 1)), None, None, 0)], millis(day(0, 1)))

    live(rig, readings, (60, 370))

    assert rig.events() == [("raised", "silent"), ("cleared", "silent")]


def test_a_gap_in_a_file_is_one_alarm_for_all_its_meters(db, tmp_path):
    from_files = {"kind": "power", "unit": "kW"}
    rig = Rig(db, tmp_path, {"main": from_files, "cooling": from_files})

    rig.run(without(without(office(3), ["main", "cooling"], 600, 1200), ["main"], 2400, 3000))

    assert [(a.kind, a.raised, a.cleared) for a in rig.alarms()] == [
        ("gateway", millis(day(0, 14)), millis(day(0, 22))),
        ("silent", millis(day(1, 20)), millis(day(2, 4))),
    ]


def test_a_large_jump_warns_within_minutes_and_is_the_same_alarm_when_the_hour_ends(db, tmp_path):
    rig, readings, jump = Rig(db, tmp_path), office(23, "5min"), day(22, 2) + pd.Timedelta(minutes=10)
    readings.loc[jump:, "main"] += 150
    rig.run(readings[: day(22, 2)])
    first_minute = (millis(day(22, 2)) - millis(START)) // MINUTE

    live(rig, readings, (first_minute + 5, first_minute + 30))
    (warning,) = rig.alarms()
    rig.run(readings[day(22, 2) : day(22, 5)])

    assert 0 < warning.raised - millis(jump) <= 10 * MINUTE
    assert [(alarm.id, alarm.cleared) for alarm in rig.alarms()] == [(warning.id, None)]
    assert "above normal in the hour from" in warning.message
    assert "early warning" not in rig.alarms()[0].message


def jumping_office(rig, minute):
    """120 kW more from that minute of a night's hour on. Gives the readings, and the hour's first minute."""
    readings = office(23, "5min")
    readings.loc[day(22, 2) + pd.Timedelta(minutes=minute) :, "main"] += 120
    rig.run(readings[: day(22, 2)])
    return readings, (millis(day(22, 2)) - millis(START)) // MINUTE


def test_an_early_warning_grows_to_the_size_of_its_jump(db, tmp_path):
    rig = Rig(db, tmp_path)
    readings, hour = jumping_office(rig, 20)

    live(rig, readings, (hour + 5, hour + 55))

    (warning,) = rig.alarms()
    assert warning.figures.excess == pytest.approx(120, abs=8)
    assert [name for name, _ in rig.events() if name != "refreshed"] == ["raised", "updated"]


@pytest.mark.parametrize("verb", [Verb.ACCEPT, Verb.DISMISS])
@pytest.mark.parametrize("has_hour_ended", [False, True])
def test_a_verdict_on_a_jump_late_in_the_hour_covers_all_of_it(db, tmp_path, verb, has_hour_ended):
    rig = Rig(db, tmp_path)
    readings, hour = jumping_office(rig, 40)
    live(rig, readings, (hour + 5, hour + 60))
    if has_hour_ended:
        rig.run(readings[day(22, 3) : day(22, 3)])

    submit(rig.settings, AlarmAction(verb, "hq", (rig.alarms()[0].id,), who="test"))
    rig.restart()
    rig.run(readings[day(22, 3) : day(22, 3)])
    live(rig, readings, (hour + 65, hour + 120))
    rig.run(readings[day(22, 4) : day(22, 12)])

    assert len(rig.alarms()) == 1
    assert rig.runner.state.meters[rig.key()].comparator.load.deviation is None


def test_the_alarms_of_a_point_that_left_the_settings_are_closed(db, tmp_path):
    live(Rig(db, tmp_path, FOUR), without(office(1, "5min"), ["main"], 65, 999), (0, 120))

    rig = Rig(db, tmp_path, {"cooling": METER})
    live(rig, office(1, "5min"), (120, 125))

    assert [alarm.cleared for alarm in rig.alarms()] == [millis(day(0, 2))]
