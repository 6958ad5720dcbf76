import numpy as np
import pytest

from loadvane_models.metrics import Errors, errors, improvement_index, nmae


def test_the_papers_table_gives_its_improvement_index():
    arima, xgboost = Errors(29.86, 13.68, 54.71), Errors(14.94, 7.51, 25.06)

    assert improvement_index(arima, xgboost) == pytest.approx(2.00, abs=0.005)


def test_gaps_are_left_out_and_zeros_only_from_mape():
    actual, forecast = [10, 0, np.nan, -20], [12, 4, 99, -20]

    assert errors(actual, forecast) == pytest.approx((2, 10, (20 / 3) ** 0.5))
    assert nmae(actual, forecast) == pytest.approx(0.2)
    assert np.isnan(errors([0, 0], [1, 1]).mape)
