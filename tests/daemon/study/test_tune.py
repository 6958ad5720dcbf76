import multiprocessing
import sys
import tomllib

import pandas as pd
import pytest

from loadvane.config.loading import load_settings
from loadvane.config.models import Models
from loadvane.errors import LoadvaneError
from loadvane.fleet.pool import open_pool
from loadvane.store.models import trainings_of
from loadvane.store.tunings import Tuning, keep_tuning, tunings_of
from loadvane.study import tuning
from loadvane.study.bench import bench
from loadvane.study.subject import YEAR, load_split
from loadvane_models.experiments.ensembles import EnsembleRun
from loadvane_models.experiments.results import Score
from loadvane_models.metrics import Errors
from tests.daemon.pipeline.site_rig import Rig, day, office

SETTINGS = """
state_dir = "state"
[sites.hq]
timezone = "UTC"
points.main = { kind = "power", unit = "kW", topic = "bas/meter" }
models.ensemble = { regressor = "lasso", clusters = 1 }
models.ga_tcn = { epochs = 1, filters = 8, kernel = 2, dilations = [1], dropout = 0, attention_units = 5 }
"""
EARLIER = {"preset": "default", "regressor": "lasso", "lasso_alpha": 0.5}


@pytest.fixture
def rig(db, tmp_path):
    (tmp_path / "loadvane.toml").write_text(SETTINGS, encoding="utf-8")
    rig = Rig(db, tmp_path)
    rig.settings = load_settings(tmp_path / "loadvane.toml")
    rig.restart()
    rig.store(office(57))
    rig.runner.roll_up()
    return rig


@pytest.fixture
def tune(rig, tmp_path, command, bench_here, monkeypatch):
    """`errors` gives the validation and test errors for LASSO's penalty and a seed, in place of training."""

    def run(*options, errors=None):
        def scripted(piece, split):
            alpha = piece.options.lasso_alpha if isinstance(piece, EnsembleRun) else None
            validation, test = errors(alpha, piece.seed) or (10, 10)
            return {"main": Score(Errors(*[validation] * 3), Errors(*[test] * 3), validation, test)}

        monkeypatch.setattr(tuning, "bench", bench_here(scripted) if errors else bench_here())
        return command("tune", "--config", tmp_path / "loadvane.toml", *options).output

    return run


def tuned_alpha(db):
    return next((own.choice["lasso_alpha"] for own in tunings_of(db, "hq").values()), None)


@pytest.mark.parametrize("search", ["grid", "optuna"])
def test_it_keeps_the_best_on_validation_not_the_best_on_the_later_steps(tune, db, search):
    said = tune("--search", search, errors=lambda alpha, seed: {0.1: (8, 9), 1.0: (9, 5)}.get(alpha))
    assert tuned_alpha(db) == 0.1
    assert "10.0 % less error than the defaults on the later steps, and is kept" in said


@pytest.mark.parametrize(
    "errors",
    [
        pytest.param(lambda alpha, seed: alpha == 0.1 and (5, 11), id="worse later"),
        pytest.param(lambda alpha, seed: alpha == 0.1 and (5, 9.9), id="hardly better"),
        pytest.param(lambda alpha, seed: alpha == 0.1 and seed == 0 and (5, 5), id="one lucky training"),
    ],
)
def test_it_keeps_nothing_that_does_not_clearly_beat_the_defaults_later(tune, db, errors):
    assert "The defaults stay" in tune(errors=errors)
    assert tuned_alpha(db) is None


@pytest.mark.parametrize(("its_error", "left"), [(7, 0.5), (12, None)])
def test_an_earlier_tuning_stays_only_while_it_beats_the_defaults(tune, db, its_error, left):
    keep_tuning(db, "hq", "ensemble", Tuning(EARLIER, 0, 0.1))
    tune(errors=lambda alpha, seed: {0.5: (9, its_error), 0.1: (8, 10)}.get(alpha))
    assert tuned_alpha(db) == left


def test_every_site_is_tuned_though_one_cannot_be_and_none_is_dropped_unnamed(tune, db, tmp_path):
    empty = '[sites.annex]\ntimezone = "UTC"\npoints.main = { kind = "power" }\n[sites.hq]'
    (tmp_path / "loadvane.toml").write_text(SETTINGS.replace("[sites.hq]", empty), encoding="utf-8")

    said = tune(errors=lambda alpha, seed: alpha == 0.1 and (8, 9))

    assert "1 of 2 sites failed" in said
    assert 'No meter of "annex" has readings' in said
    with pytest.raises(LoadvaneError, match="Give --site"):
        tune("--drop")
    assert tuned_alpha(db) == 0.1


def test_a_real_search_replaces_a_bad_earlier_tuning(tune, db):
    keep_tuning(db, "hq", "ensemble", Tuning(EARLIER | {"lasso_alpha": 50.0}, 0, 0.1))
    assert "ensemble: tried 9 settings" in tune()
    assert tuned_alpha(db) != 50.0


def test_when_time_runs_out_the_workers_stop_and_nothing_changes(rig, db, tmp_path, command):
    keep_tuning(db, "hq", "ensemble", Tuning(EARLIER, 0, 0.1))
    before = set(multiprocessing.active_children())
    said = command("tune", "--config", tmp_path / "loadvane.toml", "--budget", "0.2s", "--jobs", 1).output
    assert said.count("time ran out") == 2
    assert tuned_alpha(db) == 0.5
    assert set(multiprocessing.active_children()) <= before


def test_a_worker_process_gives_what_this_one_does(rig, db):
    split = load_split(db, rig.runner.roster, longest=YEAR)
    piece = EnsembleRun(rig.runner.roster.options.ensemble, 0)
    with open_pool(1, None) as pool, bench(split, pool, 1) as submit:
        assert submit(piece).result().outcome["main"].test == pytest.approx(piece.run(split)["main"].test)


def test_the_running_daemon_retrains_with_what_was_tuned_and_again_when_it_is_dropped(db, tmp_path, command):
    rig, readings = (
        Rig(db, tmp_path, models={"ga_tcn": {"epochs": 1}, "ensemble": {"clusters": 1}}),
        office(21),
    )
    (tmp_path / "loadvane.toml").write_text(SETTINGS, encoding="utf-8")
    rig.run(readings[: day(15)])
    keep_tuning(db, "hq", "ensemble", Tuning(EARLIER, 0, 0.1))
    rig.run(readings[day(15) + pd.Timedelta(hours=1) : day(18)])
    assert "Dropped" in command("tune", "--config", tmp_path / "loadvane.toml", "--drop").output
    rig.run(readings)
    trainings = [(t.reason, t.summary.ensembles[rig.key()].regressor) for t in trainings_of(db, "hq")]
    changed = "points or settings changed"
    assert trainings[::-1] == [("first model", "xgboost"), (changed, "lasso"), (changed, "xgboost")]


def test_show_prints_settings_that_can_be_pasted_and_names_those_set_aside(tune, db):
    assert "has no tuned settings" in tune("--show")
    keep_tuning(db, "hq", "ga_tcn", Tuning({"preset": "default", "filters": 64, "batch_norm": True}, 0, 0.05))
    shown = tune("--show")
    assert tomllib.loads(shown)["sites"]["hq"]["models"] == {
        "ga_tcn": {"preset": "default", "batch_norm": True}
    }
    assert "Set aside for what the settings file says: filters." in shown


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, (64, (1, 2, 4, 8, 16, 32), "lasso", 0.5)),
        (
            {"ga_tcn": {"filters": 8}, "ensemble": {"regressor": "svr"}},
            (8, (1, 2, 4, 8, 16, 32), "svr", None),
        ),
        (
            {"ga_tcn": {"preset": "published"}, "ensemble": {"xgboost_depth": 3}},
            (None, None, "xgboost", None),
        ),
        ({"ga_tcn": {"kernel": 9}}, (None, None, "lasso", 0.5)),
    ],
)
def test_the_settings_file_comes_before_what_was_tuned(given, expected):
    network = {"preset": "default", "filters": 64, "dilations": [1, 2, 4, 8, 16, 32]}
    options = Models.model_validate(given).options_with({"ga_tcn": network, "ensemble": EARLIER})
    network, ensemble = options.ga_tcn, options.ensemble
    assert (network.filters, network.dilations, ensemble.regressor, ensemble.lasso_alpha) == expected


def test_a_setting_for_another_regressor_is_refused():
    with pytest.raises(ValueError, match='svr_c needs regressor = "svr"'):
        Models.model_validate({"ensemble": {"svr_c": 10}})


def test_what_cannot_be_tuned_is_refused_with_the_way_out(db, tmp_path, command, monkeypatch):
    (tmp_path / "loadvane.toml").write_text(SETTINGS, encoding="utf-8")
    arguments, rig = ("tune", "--config", tmp_path / "loadvane.toml"), Rig(db, tmp_path)
    with pytest.raises(LoadvaneError, match='No meter of "hq" has readings'):
        command(*arguments)
    rig.store(office(30))
    rig.runner.roll_up()
    with pytest.raises(LoadvaneError, match="has 30 days of readings"):
        command(*arguments)
    with pytest.raises(LoadvaneError, match="--budget should be a length of time"):
        command(*arguments, "--budget", "10")
    monkeypatch.setitem(sys.modules, "optuna", None)
    with pytest.raises(LoadvaneError, match=r"pip install 'loadvane\[tune\]'"):
        command(*arguments, "--search", "optuna")
