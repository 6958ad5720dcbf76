import numpy as np
import pytest

from loadvane_models.forecast import ensemble


def test_thinning_bounds_the_rows_and_keeps_the_weight_of_old_and_new():
    weight = np.repeat([0.0, 0.3, 1.0, 6.0], [1000, 20_000, 10_000, 1000])

    thinned = ensemble._thinned(weight, np.random.default_rng(0))

    assert np.count_nonzero(thinned) == pytest.approx(8760, rel=0.03)
    for level in (0.0, 0.3, 1.0, 6.0):
        assert thinned[weight == level].mean() == pytest.approx(level, rel=0.05)
