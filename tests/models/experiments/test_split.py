from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from loadvane_models.experiments.baselines import ArimaRun, BlendRun
from loadvane_models.experiments.ensembles import ClusterRun, CorrelationRun, EnsembleRun
from loadvane_models.experiments.networks import NetworkRun
from loadvane_models.experiments.split import split_in_time
from loadvane_models.forecast.options import EnsembleOptions, GaTcnOptions
from loadvane_models.series.layout import Layout

TIMES = pd.date_range("2025-06-02", periods=600, freq="h", tz="UTC")
CLUSTERS = ClusterRun("load", EnsembleOptions("published", regressor="lasso", clusters=3))


def steps():
    random = np.random.default_rng(0)
    driver = random.normal(size=len(TIMES))
    load = 100 + 30 * ((TIMES.hour > 7) & (TIMES.hour < 18)) + 10 * np.roll(driver, 1)
    return pd.DataFrame({"load": load + random.normal(size=len(TIMES)), "driver": driver}, TIMES)


def split_of(table, meters=("load",), test=None):
    inputs = tuple(name for name in table if name not in meters)
    return split_in_time(Layout(meters, inputs), table, pd.DataFrame(), test)


def changed_from(split, row):
    table = split.steps.copy()
    table.iloc[row:] = 1.5 * table.iloc[row:].to_numpy()[::-1]
    return replace(split, steps=table)


def test_the_parts_are_70_20_and_10_per_cent_in_time_order():
    assert [part.steps for part in split_of(steps()).parts()] == [420, 120, 60]
    assert [part.steps for part in split_of(steps(), test=450).parts()] == [350, 100, 150]


def test_a_meter_that_cannot_be_trained_and_tested_becomes_an_input():
    table = steps()
    table = table.assign(idle=0.0, died=table["load"].iloc[:500], new=table["load"].iloc[300:])
    layout = split_of(table, ("idle", "died", "load", "new")).layout
    assert (layout.meters, layout.inputs) == (("load",), ("idle", "died", "new", "driver"))
    assert split_of(table, ("idle", "died")) is None
    assert split_of(table.iloc[:400]) is None


@pytest.mark.parametrize(
    "piece",
    [
        NetworkRun(GaTcnOptions(epochs=1)),
        EnsembleRun(EnsembleOptions(regressor="lasso"), 0),
        BlendRun(),
        ArimaRun("load"),
    ],
    ids=lambda piece: type(piece).__name__,
)
def test_the_test_part_has_no_say_in_a_model_or_its_validation_error(piece):
    split = split_of(steps())
    outcomes = piece.run(split), piece.run(changed_from(split, split.test))
    before, after = (own["load"] if isinstance(own, dict) else own for own in outcomes)
    assert after.validation == pytest.approx(before.validation, rel=1e-9)
    assert after.test.mae > 1.2 * before.test.mae


def test_inputs_and_clusters_come_from_the_training_part_alone():
    split = split_of(steps())
    other = changed_from(split, split.validation)
    assert CorrelationRun("load").run(split) == CorrelationRun("load").run(other)
    before, after = CLUSTERS.run(split), CLUSTERS.run(other)
    assert (before.rows, before.davies_bouldin) == (after.rows, after.davies_bouldin)
    assert np.sum(before.rows) == split.validation
    assert before.score != after.score


def test_a_load_that_is_off_has_no_relative_error():
    table = steps()
    table.iloc[540:, 0] = 0.0
    score = split_of(table).score("load", np.full(180, 2.0))
    assert score.test.mae == 2
    assert np.isnan([score.test.mape, score.test_nmae]).all()


def test_an_input_that_is_switched_off_is_missed():
    split, options = split_of(steps()), GaTcnOptions(epochs=10)
    with_it, without = (NetworkRun(options, 0, off).run(split)["load"] for off in [(), ("driver",)])
    assert without.test.mae > 1.3 * with_it.test.mae
