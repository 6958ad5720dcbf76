import pytest

from tests.daemon.pipeline.site_rig import METER, Rig


@pytest.mark.parametrize(
    ("names", "outdoors"),
    [
        (["room_temp", "outside_temp"], "outside_temp"),
        (["air_temp_c", "supply_air_temp"], "air_temp_c"),
        (["OAT", "temperature"], "OAT"),
        (["outdoor_dew_point", "boiler_outlet_temp", "room_1_temp", "heat_exchanger"], None),
    ],
)
def test_the_outdoor_temperature_is_found_by_its_name(db, tmp_path, names, outdoors):
    rig = Rig(db, tmp_path, {"main": METER} | {name: {"kind": "sensor", "unit": "°C"} for name in names})

    assert rig.runner.roster.layout.temperature == (outdoors and rig.key(outdoors))
