import pytest

from loadvane.alarms.actions import AlarmAction, Verb
from loadvane.clock import millis
from loadvane.errors import ActionError
from loadvane.pipeline.actions import Mute, Rebuild
from loadvane.pipeline.requests import submit
from loadvane.simulate.office import leave_lights_on
from tests.daemon.pipeline.site_rig import METER, Rig, day, office


@pytest.fixture
def rig(db, tmp_path):
    return Rig(db, tmp_path)


def load_history(rig, table):
    points, start, end = (int(rig.key()),), millis(table.index[0]), millis(table.index[-1])
    submit(rig.settings, Mute("hq", points, end))
    rig.store(table)
    rig.restart()
    rig.run()  # as a running daemon would, before it hears that the import is over
    submit(rig.settings, Rebuild("hq", points, start, end))
    rig.restart()


def give_verdict(rig, verb):
    submit(rig.settings, AlarmAction(verb, "hq", (rig.alarms()[-1].id,), who="test"))
    rig.restart()


def test_history_raises_nothing_and_skips_the_wait_for_models(rig):
    readings = leave_lights_on(office(30), day(21, 19), day(23))
    load_history(rig, readings[: day(28)])

    rig.run(readings)

    assert not rig.events()
    assert rig.forecasts().index[0] == day(28)
    assert rig.forecasts()["ga_tcn"].notna().all()


def test_a_fault_that_outlasts_the_history_is_raised_once_it_is_seen_live(rig):
    readings = leave_lights_on(office(29), day(26, 19))
    load_history(rig, readings[: day(28)])

    rig.run(readings)

    (alarm,) = rig.alarms()
    assert alarm.raised == millis(day(28, 1))


def test_a_fault_at_the_end_of_an_old_file_is_not_raised_weeks_later(rig):
    load_history(rig, leave_lights_on(office(28), day(26, 19))[: day(27, 23)])

    rig.run(office(45)[day(43) :])

    assert not [alarm for alarm in rig.alarms() if alarm.raised > millis(day(28))]


def test_older_history_is_learned_behind_a_running_meter_without_repeating_its_alarms(rig):
    readings = leave_lights_on(office(45), day(42, 19), day(43, 7))
    rig.run(readings[day(21) :])
    events, issued = rig.events(), rig.forecasts()

    load_history(rig, readings[: day(21)])
    rig.run()

    assert "raised" in dict(events)
    assert rig.events() == events
    assert rig.forecasts().equals(issued)
    assert rig.runner.state.schedule.trained_at == millis(day(45))


def test_new_level(rig):
    """Accepted as normal, a rise stays closed across restarts and relearning, and a later one alarms."""
    readings = leave_lights_on(office(42), day(28, 19))
    readings.loc[day(39, 20) :, "main"] += 45
    rig.run(readings[day(7) : day(31, 3)])

    give_verdict(rig, Verb.ACCEPT)
    rig.run(readings[day(31) : day(34)])
    load_history(rig, readings[: day(7)])
    rig.run(readings[day(34) :])

    first, second = rig.alarms()
    assert (first.state, second.state) == ("accepted", "open")
    assert second.raised > millis(day(39, 20))


def test_a_false_alarm_returns_its_hours_to_training_even_after_it_cleared(rig):
    rig.run(leave_lights_on(office(25), day(21, 19), day(22, 7)))
    assert rig.runner.state.points[rig.key()].masks

    give_verdict(rig, Verb.DISMISS)

    assert not rig.runner.state.points[rig.key()].masks
    with pytest.raises(ActionError, match="nothing to dismiss"):
        give_verdict(rig, Verb.DISMISS)


def test_a_change_of_step_relearns_quietly(db, tmp_path):
    readings = leave_lights_on(office(26, "15min"), day(21, 19), day(22, 7))
    hourly = Rig(db, tmp_path)
    hourly.run(readings[: day(25)])
    events = hourly.events()

    rig = Rig(db, tmp_path, {"main": METER}, step="30min")
    rig.run(readings)

    assert rig.events() == events
    assert rig.forecasts()["ga_tcn"][day(25, 1) :].count() == 47
