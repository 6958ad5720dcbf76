import re

import numpy as np
import pytest

from loadvane.config.loading import parse_settings
from loadvane.errors import SettingsError
from loadvane.units import Measure, UnitError, convert, find_unit, unit_in_name
from loadvane.units.catalogue import CATALOGUE


@pytest.mark.parametrize(
    ("text", "symbol"),
    [
        ("KWH", "kWh"),
        ("kilowatt-hours", "kWh"),
        ("mwh", "MWh"),
        ("mW", "mW"),
        ("Ton-Hrs", "ton-hour"),
        ("mmBTU/hr", "MMBtu/h"),
        ("cubic meters per hour", "m³/h"),
        ("m^3", "m³"),
        ("deg F", "°F"),
        ("ºC", "°C"),
        ("therms", "therm"),
    ],
)
def test_units_are_found_as_people_write_them(text, symbol):
    assert find_unit(text).symbol == symbol


def test_no_spelling_is_hidden_by_another_units():
    for symbol, entry in CATALOGUE.items():
        assert {find_unit(text).symbol for text in (symbol, *entry.spellings)} == {symbol}


@pytest.mark.parametrize(
    ("name", "symbol"),
    [
        ("air_temp_c", "°C"),
        ("Import T1 kWh", "kWh"),
        ("Power (W)", "W"),
        ("activePowerKW", "kW"),
        ("flow_m3_h", "m³/h"),
        ("wind_dir_deg", "°"),
        ("solar W/m2", "W/m²"),
        ("phase_c", None),
        ("wing_w", None),
        ("Usage", None),
    ],
)
def test_a_unit_is_found_in_a_name(name, symbol):
    assert getattr(unit_in_name(name), "symbol", None) == symbol


@pytest.mark.parametrize(
    ("value", "source", "target", "expected"),
    [
        (-40, "°F", "°C", -40),
        (20, "°C", "K", 293.15),
        (1, "ton", "kW", 3.51685),
        (1, "therm", "kWh", 29.3071),
        (1, "MMBtu", "GJ", 1.05506),
        (1, "ccf", "m³", 2.83168),
        (1, "gpm", "L/s", 0.0630902),
        (1, "klb", "kg", 453.592),
        (7, "pulses", "Pulses", 7),
    ],
)
def test_conversion(value, source, target, expected):
    assert convert(np.array([value]), source, target) == pytest.approx([expected], rel=1e-5)


@pytest.mark.parametrize(("source", "target"), [("kW", "kWh"), ("kVA", "kW"), ("m³", "kWh"), ("", "kW")])
def test_unlike_units_do_not_convert(source, target):
    with pytest.raises(UnitError):
        convert(1.0, source, target)


@pytest.mark.parametrize(
    ("unit", "is_rate", "rate", "amount"),
    [
        ("kw", True, (8, "kW"), (2, "kWh")),
        ("kWh", False, (32, "kW"), (8, "kWh")),
        ("L/min", True, (8, "L/min"), (120, "L")),
        ("pulses", False, (32, "pulses/h"), (8, "pulses")),
        ("", True, (8, ""), (2, "")),
    ],
)
def test_a_step_value_is_both_a_rate_and_an_amount(unit, is_rate, rate, amount):
    measure = Measure(unit, is_rate, 0.25)
    assert (measure.rate(8), measure.rate_unit) == rate
    assert (pytest.approx(measure.amount(8)), measure.amount_unit) == amount


def test_step_values_convert_between_kinds():
    assert Measure("kW", True, 0.25).factor_to(Measure("Wh", False, 0.25)) == 250


@pytest.mark.parametrize(
    ("point", "message"),
    [
        ({"kind": "power", "unit": "kWh"}, 'use unit = "kW", or kind = "counter"'),
        ({"kind": "counter", "unit": "tons"}, 'use unit = "ton-hour", or kind = "power"'),
        ({"kind": "power", "unit": "°C"}, 'use kind = "sensor"'),
        ({"kind": "counter", "unit": "m3", "part_of": "main"}, 'cannot convert "m3" to "kW"'),
        ({"kind": "power", "add": ["main"]}, 'cannot convert "kW" to no unit'),
    ],
)
def test_a_unit_that_does_not_fit_is_a_settings_error(point, message):
    points = {"main": {"kind": "power", "unit": "kW"}, "other": point}
    with pytest.raises(SettingsError, match=rf"points\.other.*{re.escape(message)}"):
        parse_settings({"sites": {"hq": {"timezone": "UTC", "points": points}}}, "test")
