"""The published methods, through the pipeline that the daemon runs."""

import pytest

from loadvane.clock import millis
from loadvane.store.models import trainings_of
from loadvane_models.experiments.plan import PAIRINGS
from loadvane_models.training import site_model
from tests.daemon.pipeline.site_rig import SMALL_MODELS, Rig, day, office


def after_a_restart(db, folder, models):
    """The one training, the model as it was saved, and a day's forecasts from it beside the readings."""
    rig, readings = Rig(db, folder, models=SMALL_MODELS | models), office(15)
    rig.run(readings[: day(14, 1)])
    site_model.load.cache_clear()
    rig.restart()
    rig.run(readings)
    (training,) = trainings_of(db, "hq")
    assert training.time == millis(day(14))
    forecasts = rig.forecasts().loc[day(14, 2) : day(14, 23)]
    return site_model.load(rig.runner.model()), forecasts.join(readings["main"])


def share_missed(forecasts, member):
    assert forecasts[member].count() == 22
    return (forecasts[member] - forecasts["main"]).abs().mean() / forecasts["main"].mean()


def test_the_published_network_trains_saves_reloads_and_forecasts(db, tmp_path):
    model, forecasts = after_a_restart(db, tmp_path, {"ga_tcn": {"preset": "published", "epochs": 1}})
    settings = model.networks[0].model.wiring.settings
    assert (settings.filters, settings.kernel, settings.dilations) == (128, 3, (1, 2, 4, 8, 16, 32))
    assert share_missed(forecasts, "ga_tcn") < 0.15


@pytest.mark.parametrize(("clustering", "regressor"), PAIRINGS)
def test_each_pairing_trains_saves_reloads_and_forecasts(db, tmp_path, clustering, regressor):
    ensemble = {"preset": "published", "clustering": clustering, "regressor": regressor, "clusters": 2}
    model, forecasts = after_a_restart(db, tmp_path, {"ensemble": ensemble})
    (entry,) = model.ensembles.values()
    options = entry.model.recipe.options
    assert (options.clustering, options.regressor, len(entry.model.regressors)) == (clustering, regressor, 2)
    assert share_missed(forecasts, "cluster_ensemble") < 0.3
