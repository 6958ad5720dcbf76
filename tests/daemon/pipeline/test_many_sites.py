"""Sites that share the two workers."""

from concurrent.futures import Executor, Future

from loadvane import clock
from loadvane.clock import HOUR, millis
from loadvane.config.loading import parse_settings
from loadvane.pipeline.runner import SiteRunner
from loadvane.store.database import transaction
from loadvane.store.models import trainings_of
from loadvane.store.points import point_id
from loadvane.store.readings import add_readings
from loadvane.worker.pool import Inline, Workers
from tests.daemon.pipeline.site_rig import METER, SMALL_MODELS, day, office

NAMES = ("north", "east", "south", "west")


class Held(Executor):
    def __init__(self):
        self.waiting = []

    def submit(self, job, /, *args):
        future = Future()
        self.waiting.append(lambda: future.set_result(job(*args)))
        return future

    def finish_one(self):
        self.waiting.pop(0)()


def runners(db, folder, workers):
    site = {"timezone": "UTC", "models": SMALL_MODELS | {"retrain_every": "1d"}, "points": {"main": METER}}
    settings = parse_settings({"state_dir": folder, "sites": dict.fromkeys(NAMES, site)}, "the test")
    return [SiteRunner(db, settings, name, workers) for name in NAMES]


def send(db, until):
    readings = office(17)["main"][:until]
    for point in [point_id(db, name, "main") for name in NAMES]:
        with transaction(db):
            add_readings(db, [(point, millis(time), value, None, 0) for time, value in readings.items()])


def run_until_each_waits(sites):
    tasks = [site.catch_up(site.roll_up()) for site in sites]
    for task in tasks:
        any(task)
    return tasks


def test_sites_that_begin_together_retrain_in_turn(db, tmp_path):
    send(db, day(17))

    run_until_each_waits(runners(db, tmp_path, Workers.inline()))

    for name, hours in zip(NAMES, (0, 6, 12, 18), strict=True):
        times = sorted(training.time for training in trainings_of(db, name))
        assert times[:3] == [millis(day(14)), millis(day(15, hours)), millis(day(16, hours))]


def test_no_site_waits_in_the_present_for_the_training_of_another(db, tmp_path, monkeypatch):
    trainer = Held()
    sites = runners(db, tmp_path, Workers(Inline(), trainer))
    for hour in (0, 1):
        send(db, day(14, hour))
        monkeypatch.setattr(clock, "now", lambda hour=hour: millis(day(14, hour)))
        run_until_each_waits(sites)
    assert len(trainer.waiting) == 1
    assert [site.state.frontier - millis(day(14)) for site in sites] == [0, HOUR, HOUR, HOUR]

    for _ in sites:
        trainer.finish_one()
        run_until_each_waits(sites)

    assert all(site.state.schedule.model for site in sites)


def test_only_a_few_models_are_loaded_at_a_time_and_every_site_gets_its_turn(db, tmp_path):
    send(db, day(14, 1))
    run_until_each_waits(runners(db, tmp_path, Workers.inline()))
    send(db, day(14, 2))
    forecaster = Held()
    sites = runners(db, tmp_path, Workers(forecaster, Inline()))

    tasks = run_until_each_waits(sites)

    assert len(forecaster.waiting) == len(sites) - 1
    while forecaster.waiting:
        forecaster.finish_one()
        for task in tasks:
            any(task)
    assert {site.state.frontier for site in sites} == {millis(day(14, 2))}
