import subprocess
import sys

import msgspec
import pytest

from loadvane_models.forecast.options import ForecastOptions, GaTcnOptions


def test_an_override_changes_one_setting_of_its_preset():
    settings = GaTcnOptions("published", dropout=0.0).settings()

    assert (settings.dropout, settings.filters, settings.dilations) == (0.0, 128, (1, 2, 4, 8, 16, 32))


@pytest.mark.parametrize(
    ("given", "complaint"),
    [
        ({"ga_tcn": {"dilations": [512]}}, "look back"),
        ({"ga_tcn": {"dilations": []}}, "dilations"),
        ({"ga_tcn": {"filters": 0}}, "filters"),
        ({"ga_tcn": {"dropout": 1}}, "dropout"),
        ({"ensemble": {"clusters": 21}}, "clusters"),
        ({"ensemble": {"svr_c": -1}}, "svr_c"),
    ],
)
def test_impossible_settings_are_refused_by_name(given, complaint):
    with pytest.raises(msgspec.ValidationError, match=complaint):
        msgspec.convert(given, ForecastOptions)


def test_the_light_modules_load_no_heavy_library():
    code = (
        "import sys; from loadvane_models.forecast import blend, options, profile, summary;"
        "print(*{'torch', 'xgboost', 'sklearn', 'shap', 'river'} & set(sys.modules))"
    )

    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.strip() == b""
