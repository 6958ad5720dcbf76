import numpy as np
import pandas as pd
import pytest

from loadvane.clock import millis
from loadvane.store.steps import steps_between
from tests.daemon.pipeline.site_rig import METER, Rig, day, office


@pytest.mark.parametrize("kind", ["sensor", "power"])
def test_an_hourly_point_that_misses_many_turns_has_gaps_just_as_in_a_file(db, tmp_path, kind):
    rig, readings = Rig(db, tmp_path, {"main": METER, "plugs": {"kind": kind}}), office(10)
    readings.loc[
        (np.random.default_rng(0).random(len(readings)) < 0.45) & (readings.index > day(1)), "plugs"
    ] = np.nan

    rig.store(readings)
    rig.runner.roll_up()

    steps = steps_between(db, int(rig.key("plugs")), millis(day(0)), millis(day(9)))["value"].dropna()
    pd.testing.assert_series_equal(
        steps, readings["plugs"][: day(8, 23)].dropna(), check_names=False, check_index_type=False
    )
