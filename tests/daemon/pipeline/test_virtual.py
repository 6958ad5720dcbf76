import pytest

from tests.meters import Meters, every

POINTS = {
    "rest": {"kind": "energy", "unit": "kWh", "add": ["total"], "subtract": ["lift"]},
    "total": {"kind": "power", "unit": "kW", "add": ["north", "south"]},
    "north": {"kind": "power", "unit": "W"},
    "south": {"kind": "counter", "unit": "MWh"},
    "lift": {"kind": "energy", "unit": "kWh"},
}


@pytest.fixture
def meters(db):
    meters = Meters(db, "30min", POINTS)
    meters.add(every(30, [4000, 4000, None, 4000, 4000, 4000]), "north")
    meters.add(every(30, [7.000, 7.005, 7.010, 7.015, 7.020, 7.025]), "south")
    return meters


def test_terms_are_converted_and_a_gap_in_one_is_a_gap_in_the_sum(meters):
    assert meters.judged("total") == [14, 14, None, 14, 14]


def test_it_is_closed_only_as_far_as_all_its_terms(meters):
    assert meters.id("rest") not in meters.rolled
    assert meters.add(every(30, [1, 2]), "lift").judged("rest") == [6]
    assert meters.add(every(30, [3, 4, 5], 60), "lift").judged("rest") == [6, 5, None, 3]


def test_a_late_reading_corrects_the_meters_built_on_it(meters):
    meters.add(every(30, [1] * 6), "lift").add([(60, 2000)], "north")
    assert meters.judged("rest") == [6, 6, 5, 6, 6]


def test_new_terms_rebuild_it(meters):
    meters.configure("30min", POINTS | {"total": {"kind": "power", "unit": "kW", "add": ["south"]}})
    meters.roll()
    assert meters.judged("total") == [10] * 5


def test_an_estimated_term_makes_it_estimated(meters):
    meters.add(every(30, [4000] * 4, 180), "north").add([(270, 7.045)], "south")
    assert meters.values("total")[-4:] == pytest.approx([14] * 4)
    assert meters.judged("total")[-4:] == [None] * 4
