import json
from math import inf, nan

import pytest

from loadvane.alarms.alarm import alarm_record
from loadvane.alarms.waste import is_waste
from loadvane.errors import SettingsError
from loadvane_models.detect.conditions import Condition, Kind
from tests.timeline import Timeline, at, high, office

GRID = {"price": 0.24, "currency": "£", "co2_kg": 0.2}


def priced(tmp_path, tariff=GRID, site=None, **main):
    return office(
        tmp_path, main=main, site={"alarms": {"tariff": "grid"}} | (site or {}), tariffs={"grid": tariff}
    )


def test_the_sentence_says_what_since_when_how_much_and_where(db, tmp_path):
    main = Timeline(db, priced(tmp_path, site={"timezone": "Europe/Berlin"}))
    parts = {main.keys["lights"]: 31.0}
    main.step(18, high(38, normal=158.0, new_excess=(41.0,) * 10, parts=parts, weather_share=0.1))
    assert main.alarm.message == (
        "Main electricity has run 38 kW (24 %) above normal since Mon 2 Mar 09:00: 410 kWh, £98 and 82 kg "
        "of CO2 so far. Lighting accounts for 31 kW. The weather does not explain it."
    )
    expected = {"amount": 410, "cost": 98.4, "parts": {"lights": 31}, "raised": "2026-03-02T18:00:00Z"}
    assert alarm_record(main.alarm).items() >= expected.items()


def test_a_fault_that_has_stopped_says_so_and_ends_with_its_true_length(db, tmp_path):
    main = Timeline(db, office(tmp_path))
    main.step(15, high(new_excess=(40.0,) * 7))
    assert "No excess" not in main.alarm.message
    main.step(16, high(new_excess=(0.0,)))
    assert main.alarm.message.endswith("seen in the last hour; the alarm will clear if that lasts.")
    main.step(28)
    assert "above normal for 7 hours from Mon 2 Mar 08:00: 280 kWh in all" in main.alarm.message


def test_a_total_never_contradicts_its_sentence(db, tmp_path):
    main = Timeline(db, office(tmp_path))
    main.step(10, high(new_excess=(-50.0, 40.0)))
    assert main.alarm.message == "Main electricity has run 40 kW (40 %) above normal since Mon 2 Mar 08:00."


@pytest.mark.parametrize("verb", ["accept", "dismiss"])
def test_a_meter_that_was_right_after_all_is_not_called_faulty(db, tmp_path, verb):
    main = Timeline(db, office(tmp_path))
    main.step(9, high(kind=Kind.STUCK))
    main.act(10, verb)
    assert "fault" not in main.alarm.message


def test_a_quarter_hourly_counter_speaks_in_kilowatts(db, tmp_path):
    main = Timeline(db, priced(tmp_path, site={"step": "15min"}, kind="counter", unit="kWh"))
    main.step(9, high(-5, normal=10.0, new_excess=(-5.0,) * 4))
    assert "20 kW (50 %) below normal" in main.alarm.message
    assert "20 kWh, £4.80 and 4 kg of CO2 less so far" in main.alarm.message


def test_time_of_use_prices_follow_the_sites_clock_and_the_tariffs_unit(db, tmp_path):
    rates = [
        {"start": "23:00", "end": "07:30", "days": ["sun"], "price": 100},
        {"months": [7], "price": 9000},
    ]
    tariff = {"price": 300, "unit": "MWh", "currency": "CHF", "rates": rates}
    main = Timeline(db, priced(tmp_path, tariff, site={"timezone": "Europe/Zurich"}))
    main.step(8, high(100, onset=5, new_excess=(100.0,) * 3))  # from 06:00 to 09:00 there
    assert main.alarm.figures.cost == pytest.approx(10 + 20 + 30)
    assert "60 CHF" in main.alarm.message


def test_the_sites_tariff_is_not_applied_to_a_meter_of_something_else(db, tmp_path):
    gas = Timeline(db, priced(tmp_path), meter="gas")
    gas.step(9, high())
    assert (gas.alarm.figures.amount, gas.alarm.figures.cost) == (40, None)


@pytest.mark.parametrize("kind", [kind for kind in Kind if kind is not Kind.HEALTH])
@pytest.mark.parametrize("size", [nan, inf, 0.0, 1e36])
def test_every_kind_has_a_sentence_and_valid_json_whatever_its_numbers(db, tmp_path, kind, size):
    main = Timeline(db, priced(tmp_path))
    main.step(9, Condition("key", kind, at(8), (size,), size, size, size, size))
    json.dumps(alarm_record(main.alarm), allow_nan=False)
    assert "Mon 2 Mar 08:00" in main.alarm.message
    assert not {"nan", "inf", "None"} & set(main.alarm.message.split())
    assert ("not waste" in main.alarm.message) == kind.is_meter_fault
    main.step(10)
    assert not {"has", "since", "check", "far."} & set(main.alarm.message.split())


def test_a_limit_alarm_keeps_its_side_once_the_reading_is_back_inside(db, tmp_path):
    main = Timeline(db, office(tmp_path, main={"alarms": {"low_limit": 20, "high_limit": 90}}))
    main.step(9, high(-3, kind=Kind.LIMIT, limit=90.0, is_against_limit=True, reading=85.0))
    assert "above its limit of 90 kW" in main.alarm.message
    main.step(10, high(5, onset=9, kind=Kind.LIMIT, limit=20.0, is_against_limit=True, reading=nan))
    assert main.alarm.title == "Main electricity: below its limit"


@pytest.mark.parametrize(
    ("excess", "normal", "severity"),
    [(10, 100, "minor"), (20, 100, "major"), (80, 100, "critical"), (-30, 100, "minor"), (-90, 100, "major"),
     (0.5, 0.2, "minor"), (5, 2, "major"), (100, 2000, "major"), (30, 0, "critical")],
)  # fmt: skip
def test_severity_comes_from_the_size(db, tmp_path, excess, normal, severity):
    main = Timeline(db, office(tmp_path))
    main.step(9, high(excess, normal=normal))
    assert main.alarm.severity == severity


@pytest.mark.parametrize(
    ("point", "alarms", "floor"),
    [
        ({}, {}, None),
        ({}, {"floor": 3}, 3),
        ({"unit": "W"}, {"floor_kw": 3}, 3000),
        ({"kind": "counter", "unit": "kWh"}, {"floor_kw": 3}, 1.5),
        ({}, {"floor_cost_per_day": 0.24 * 24 * 5}, 5),
        ({"kind": "energy", "unit": "Wh"}, {"floor_cost_per_day": 0.24 * 24 * 5}, 2500),
    ],
)
def test_the_floor_is_put_in_the_unit_of_the_steps(db, tmp_path, point, alarms, floor):
    policy = Timeline(db, priced(tmp_path, site={"step": "30min"}, alarms=alarms, **point)).watched.policy
    assert policy.floor == pytest.approx(floor)


def test_a_meters_own_settings_come_before_its_sites(db, tmp_path):
    site = {"alarms": {"floor_kw": 9, "false_alarms_per_month": 0.5}}
    policy = Timeline(
        db, office(tmp_path, site=site, main={"alarms": {"floor": 0, "high_limit": 70}})
    ).watched.policy
    assert (policy.floor, policy.high_limit, policy.false_alarms_per_month) == (0, 70, 0.5)


@pytest.mark.parametrize(
    ("label", "unit", "is_water"),
    [
        ("Mains water", "m3", True),
        ("Boilers", "m3", False),
        ("Water heater", "kWh", False),
        ("Chilled water", "m3", False),
    ],
)
def test_water_is_known_by_name_and_unit(db, tmp_path, label, unit, is_water):
    settings = office(tmp_path, site={"points": {"main": {"kind": "counter", "label": label, "unit": unit}}})
    assert Timeline(db, settings).watched.policy.is_water == is_water


@pytest.mark.parametrize(
    ("sections", "complaint"),
    [
        ({"main": {"alarms": {"tariff": "grid"}}}, r"add a \[tariffs.grid\]"),
        ({"main": {"alarms": {"tariff": "w"}}, "tariffs": {"w": GRID | {"unit": "m3"}}}, "priced by the m3"),
        ({"main": {"alarms": {"floor_cost_per_day": 5}}}, "needs a tariff"),
        ({"main": {"alarms": {"low_limit": 5, "high_limit": 5}}}, "below high_limit"),
        (
            {"notify": {"routes": {"r": {"via": "webhook", "url": "x", "sites": ["mill"]}}}},
            "the sites are: hq",
        ),
        (
            {"notify": {"routes": {"r": {"via": "webhook", "url": "x", "meters": ["outside"]}}}},
            "none of its sites",
        ),
        ({"notify": {"routes": {"r": {"via": "alertmanager", "url": "x", "remind": False}}}}, "does nothing"),
    ],
)
def test_settings_that_cannot_work_are_refused(tmp_path, sections, complaint):
    with pytest.raises(SettingsError, match=complaint):
        office(tmp_path, **sections)


def test_a_jump_that_goes_on_to_pass_a_limit_is_announced_again_and_counts_as_waste(db, tmp_path):
    main = Timeline(db, office(tmp_path, main={"alarms": {"high_limit": 90}}))
    main.step(9, high(kind=Kind.SUDDEN))
    assert main.step(10, high(kind=Kind.LIMIT, limit=90.0)) == ["updated"]
    assert "above its limit of 90 kW, and has averaged 40 kW" in main.alarm.message
    assert is_waste(main.alarm)

    main.step(11, high(kind=Kind.LIMIT, limit=90.0, is_against_limit=True))
    assert not is_waste(main.alarm)
