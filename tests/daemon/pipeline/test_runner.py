from concurrent.futures import Executor, Future

import pandas as pd
import pytest

from loadvane import clock
from loadvane.clock import HOUR, millis
from loadvane.pipeline.advance import advance
from loadvane.simulate.office import leave_lights_on
from loadvane.store.database import open_database
from loadvane.store.models import trainings_of
from loadvane.store.problems import recent_problems
from loadvane.worker import jobs
from loadvane.worker.pool import Inline, Workers
from tests.daemon.pipeline.site_rig import METER, SMALL_MODELS, Rig, day, office

TWO_METERS = {"main": METER, "plugs": METER}


class Stalled(Executor):
    def submit(self, job, /, *args):
        self.future, self.finish = Future(), lambda: self.future.set_result(job(*args))
        return self.future


class Broken(Inline):
    def submit(self, job, /, *args):
        return super().submit(lambda: 1 / 0)


@pytest.fixture
def rig(db, tmp_path):
    return Rig(db, tmp_path)


def reasons(rig):
    return [training.reason for training in reversed(trainings_of(rig.db, "hq"))]


def test_how_readings_are_batched_and_when_it_restarts_changes_nothing(rig, tmp_path):
    readings = leave_lights_on(office(24), day(21, 19), day(22, 7))
    rig.run(readings)

    with open_database(tmp_path / "other" / "state", durable=False) as db:
        other = Rig(db, tmp_path / "other")
        for first in range(0, len(readings), 7):
            other.restart()
            other.run(readings.iloc[first : first + 7])

        pd.testing.assert_frame_equal(other.forecasts(), rig.forecasts(), rtol=1e-5)
        assert [(a.id, a.raised, a.cleared) for a in other.alarms()] == [
            (a.id, a.raised, a.cleared) for a in rig.alarms()
        ]
    assert rig.alarms()
    assert reasons(rig) == ["first model", "on schedule"]


def test_advance_leaves_the_state_it_was_given_as_it_was(rig):
    rig.run(office(3))
    rig.store(office(4)[day(3, 1) :])
    runner, key = rig.runner, rig.key()
    before, end = runner.state.encode(), runner.roll_up()[key]
    with pytest.raises(StopIteration) as done:
        next(runner.forecasting.block(runner.roster, None, 0, runner.state.frontier, end + HOUR))

    progress = advance(runner.state, runner.roster, *done.value.value, {key: end})

    assert runner.state.encode() == before
    assert progress.state.meters[key].cursor == millis(day(4))
    assert len(progress.issued[key]) == 24


def test_a_dead_meter_holds_up_no_other_and_its_backlog_is_still_judged(db, tmp_path):
    rig, readings = Rig(db, tmp_path, TWO_METERS), leave_lights_on(office(24), day(21, 19), day(22, 7))
    rig.run(readings.assign(main=readings["main"][: day(20)]))
    assert rig.forecasts("plugs").index[-1] == day(24)
    assert not rig.alarms()

    rig.run(readings)

    assert rig.forecasts().index[-1] == day(24)
    assert [alarm.meter for alarm in rig.alarms()] == ["main"]


def test_a_late_reading_never_revises_a_forecast(rig):
    readings = office(5)
    rig.run(readings)
    issued = rig.forecasts()

    rig.run(readings[day(4) : day(4, 6)] * 2)

    pd.testing.assert_frame_equal(rig.forecasts(), issued)


def test_misfire(db, tmp_path):
    """After a pause, the training that fell due runs once, and each hour is checked once."""
    rig = Rig(db, tmp_path, models=SMALL_MODELS | {"retrain_every": "1d"})
    readings = office(16)
    rig.run(readings[: day(14, 23)])

    rig.run(readings[: day(15, 4)])
    rig.run()

    assert reasons(rig) == ["first model", "on schedule"]
    assert rig.forecasts()["expected"][day(14) : day(15, 3)].notna().all()


def test_reselection_falls_due_less_often_than_retraining(db, tmp_path):
    rig = Rig(db, tmp_path, models=SMALL_MODELS | {"retrain_every": "2d", "reselect_every": "4d"})

    rig.run(office(21))

    assert [t.summary.reselected for t in reversed(trainings_of(db, "hq"))] == [True, False, True, False]
    assert len(list((tmp_path / "state" / "models").iterdir())) == 1


def test_drift_brings_retraining_forward(rig, monkeypatch):
    monkeypatch.setattr(jobs, "find_drift", lambda errors: len(errors[rig.key()]) == 2)

    rig.run(office(18))

    assert reasons(rig) == ["first model", "drift"]


def test_hours_under_alarm_are_masked_in_training(rig, monkeypatch):
    masks, train = [], jobs.train
    monkeypatch.setattr(jobs, "train", lambda *args: masks.append(args[3]) or train(*args))

    rig.run(leave_lights_on(office(24), day(21, 19), day(22, 7)))

    masked = masks[-1][rig.key()]
    assert masked[day(21, 23) : day(22, 5)].all()
    assert not masked[: day(21)].any()


def test_a_point_added_or_removed_never_stops_the_forecasts(db, tmp_path):
    readings, sensor = office(22), {"kind": "sensor", "unit": "°C"}
    Rig(db, tmp_path, {"main": METER, "outdoor_temp": sensor}).run(readings[: day(16)])

    rig = Rig(db, tmp_path, TWO_METERS)
    rig.run(readings[day(16, 1) :])

    assert rig.forecasts()[day(14) :][["blend", "ga_tcn", "cluster_ensemble"]].notna().all(axis=None)
    assert rig.forecasts("plugs").index[-1] == day(22)
    assert reasons(rig)[1] == "points or settings changed"


def test_the_profile_stands_in_for_a_worker_that_fails(rig):
    readings = office(16)
    rig.run(readings[: day(15)])
    rig.restart(Workers(Broken(), Broken()))

    rig.run(readings)

    since = rig.forecasts()[day(15, 1) :]
    assert since["blend"].notna().all()
    assert since["ga_tcn"].isna().all()
    assert [problem.reason for problem in recent_problems(rig.db)] == ["forecasting failed"]


def test_a_failed_training_is_tried_again_within_hours_and_less_often_each_time(rig):
    readings = office(16)
    rig.restart(Workers(Workers.inline().forecasting, Broken()))
    rig.run(readings[: day(14, 6)])
    assert [problem.times for problem in recent_problems(rig.db)] == [3]  # at 0, 1 and 3 hours

    rig.restart()
    rig.run(readings)

    assert rig.forecasts()["ga_tcn"].first_valid_index() == day(14, 7)


def test_a_damaged_model_file_is_trained_again(rig, tmp_path):
    readings = office(16)
    rig.run(readings[: day(15)])
    (model,) = (tmp_path / "state" / "models").iterdir()
    model.write_bytes(model.read_bytes()[:100])

    rig.run(readings)

    assert reasons(rig) == ["first model", "model file lost"]
    assert rig.forecasts()["ga_tcn"][day(14) :].notna().all()


@pytest.mark.parametrize(("now", "reached"), [(day(15, 3), day(15, 6)), (day(400), day(15, 3))])
def test_the_present_goes_on_past_an_overdue_training_but_a_backlog_waits(
    db, tmp_path, monkeypatch, now, reached
):
    rig, stalled = Rig(db, tmp_path, models=SMALL_MODELS | {"retrain_every": "1d"}), Stalled()
    rig.run(office(14))
    rig.restart(Workers(Inline(), stalled))
    rig.store(office(16)[day(14, 1) : day(15, 6)])
    monkeypatch.setattr(clock, "now", lambda: millis(now))

    any(rig.runner.catch_up(rig.runner.roll_up()))

    assert rig.runner.state.frontier == millis(reached)
    assert ("training overdue" in [p.reason for p in recent_problems(db)]) == (now < day(16))
    stalled.finish()
    rig.run()
    assert reasons(rig) == ["first model", "on schedule"]
