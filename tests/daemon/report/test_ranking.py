"""Buildings whose units, currencies and periods differ, in one ranking."""

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from loadvane.alarms.alarm import Alarm, Figures
from loadvane.clock import DAY, HOUR
from loadvane.config.loading import parse_settings
from loadvane.report.findings import Finding
from loadvane.report.page import SiteReport
from loadvane.report.ranking import Entry, Ranking
from loadvane.report.record import Record
from loadvane.report.scorecard import scorecard
from loadvane_models.detect.conditions import Kind
from tests.servers import find_program

MARKUP = "<img src=x onerror=alert(1)>"


def building(
    name, wasted, unit="kW", load=100, days=10, judged=None, price=None, kind=Kind.SUSTAINED, **more
):
    """Each of its meters reads `load` throughout, and has one alarm. `price` is (of a kWh, currency)."""
    points = {"main": {"kind": "power", "unit": unit}} | more
    tariffs = {"t": {"price": price[0], "currency": price[1]}} if price else {}
    table = {"timezone": "UTC", "points": points, "alarms": {"tariff": "t" if price else None}}
    settings = parse_settings({"sites": {"hq": table}, "tariffs": tariffs}, "the test")
    site, records, findings = settings.sites["hq"], [], []
    times = pd.date_range("1970-01-01", periods=24 * days, freq="h", tz="UTC")
    steps = pd.DataFrame({"reading": float(load), "expected": float(load)}, times)
    steps.iloc[24 * (days if judged is None else judged) :, 0] = None
    for key, point in site.points.items():
        cost = {"cost": wasted * price[0], "currency": price[1]} if price and "W" in point.unit else {}
        figures = Figures(amount=wasted, amount_unit=point.measure(site.step).amount_unit, **cost)
        alarm = Alarm(
            id=key, site="hq", meter=key, point=1, key="", kind=kind, onset=0, raised=HOUR, figures=figures
        )
        records.append(Record(key, point, site, steps, [alarm]))
        findings.append(Finding(alarm, records[-1], "UTC", days * DAY))
    report = SiteReport("UTC", 0, days * DAY, records, findings, [], [])
    return Entry(name, f"{name}.csv", f"sites/{name}/report.html", scorecard(report, settings.tariffs))


def table(*entries):
    return pd.DataFrame(Ranking(entries, []).for_file()).set_index("building")


def test_energy_is_compared_in_one_unit_for_each_day_that_could_be_judged():
    ranking = table(
        building("long", 3000, days=100),
        building("short", 500),
        building("gappy", 500, judged=5),
        building("megawatts", 2, "MW", load=1),
        building("unheard", 0, judged=0),
    )

    assert list(ranking.kwh_a_day.dropna().items()) == [
        ("megawatts", 200),
        ("gappy", 100),
        ("short", 50),
        ("long", 30),
    ]
    assert ranking.percent_of_use["megawatts"] == pytest.approx(100 * 2 / 240, rel=1e-4)
    assert ranking.status["unheard"] == "not judged"


@pytest.mark.parametrize(
    ("small", "first", "explanation"),
    [
        ({"price": (1.0, "£")}, "small", "what their waste cost"),
        ({"price": (30.0, "¥")}, "large", "same currency"),
        ({}, "large", "same currency"),
        ({"price": (1.0, "£"), "water": {"kind": "power", "unit": "m3/h"}}, "large", "same currency"),
        ({"unit": ""}, "small", '"small" has no meter with a unit of energy'),
    ],
)
def test_the_measure_is_one_that_every_building_has(small, first, explanation):
    ranking = Ranking([building("large", 900, price=(0.1, "£")), building("small", 200, load=5, **small)], [])

    assert ranking.ranked[0][0].name == first
    assert explanation in ranking.explanation


def test_nothing_is_counted_twice_and_water_is_not_added_to_energy():
    ranking = table(
        building("limited", 500, kind=Kind.LIMIT),
        building("summed", 500, total={"kind": "power", "unit": "kW", "add": ["main"]}),
        building("wet", 500, water={"kind": "power", "unit": "m3/h"}),
    )

    assert ranking.waste_kwh.to_dict() == {"limited": 0, "summed": 500, "wet": 500}
    assert ranking.other_waste["wet"] == "500 m³"


def test_a_spreadsheet_can_add_up_the_costs():
    ranking = table(
        building("dear", 31_001, price=(0.25, "£")),
        building("thrifty", 0, price=(0.25, "£")),
        building("partly priced", 10, price=(0.25, "£"), water={"kind": "power", "unit": "m3/h"}),
    )

    assert ranking.cost.to_dict() == {"dear": 7750.25, "partly priced": 2.5, "thrifty": 0}
    assert set(ranking.currency) == {"£"}


def test_the_page_fits_a_phone_keeps_names_as_text_and_leads_to_the_reports(tmp_path):
    failed = Entry(MARKUP, MARKUP, None, cause=MARKUP)
    named = building("x", 5)._replace(name=MARKUP)
    Ranking([named, building("Büro", 900), failed], [MARKUP]).write_page(tmp_path / "ranking.html")
    (tmp_path / "sites" / "Büro").mkdir(parents=True)
    (tmp_path / "sites" / "Büro" / "report.html").write_text("<h1>Its report</h1>")

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_program("chromium"))
        page = browser.new_page(viewport={"width": 360, "height": 700})
        page.goto((tmp_path / "ranking.html").as_uri())

        assert page.locator("tbody .building > a").all_inner_texts() == ["Büro", MARKUP]
        assert page.inner_text(".cause") == MARKUP
        assert page.locator("img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        page.get_by_role("link", name="Büro").click()
        page.get_by_role("heading", name="Its report").wait_for()
