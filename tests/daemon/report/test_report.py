"""The report, as a real browser shows it."""

from datetime import UTC, datetime

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from loadvane.alarms.alarm import Alarm, Event, Figures, State, Transition
from loadvane.clock import DAY, HOUR, millis
from loadvane.config.loading import parse_settings
from loadvane.report import write_report
from loadvane.report.page import ReportError
from loadvane.report.record import load_record
from loadvane.store.alarms import find_alarms, record_events
from loadvane.store.database import open_database
from loadvane.store.forecasts import Expected, Issued, add_forecasts
from loadvane.store.points import point_id, points_of
from loadvane.store.steps import replace_steps
from loadvane_models.detect.conditions import Kind
from loadvane_models.series.pieces import STEP
from tests.servers import find_program

START = millis(datetime(2026, 6, 1, tzinfo=UTC))
TIMES = range(START, START + 40 * DAY, HOUR)
MARKUP = "</script><img src=x onerror=alert(1)><b>%{x}&amp;"
POINTS = {
    "main": {"kind": "power", "unit": "kW"},
    MARKUP: {"kind": "power", "unit": MARKUP},
    "unheard": {"kind": "counter", "unit": "kWh"},
}
SETTINGS = parse_settings({"sites": {"hq": {"timezone": "Europe/Berlin", "points": POINTS}}}, "the test")


def add_meter(db, name):
    """It reads 100 and 110 by turns, and is forecast 2 too high. Day 20 is missing, and one hour is wild."""
    point = point_id(db, "hq", name)
    load = {time: 100 + 10 * (time // HOUR % 2) for time in TIMES}
    readings = {t: value for t, value in load.items() if (t - START) // DAY != 20} | {START + 30 * DAY: 1e36}
    replace_steps(db, point, 0, TIMES.stop, np.array([(*row, 1, False) for row in readings.items()], STEP))
    issued = [Issued(time, value + 2, value - 5, value + 9, None, None, 105) for time, value in load.items()]
    add_forecasts(db, point, issued, [Expected(time, 105, 95, 115) for time in TIMES])
    return point


def add_alarm(db, title, day, kind=Kind.SUSTAINED, meter="main", state=State.CLEARED, **figures):
    onset = START + day * DAY
    point = point_id(db, "hq", meter) if meter else None
    end = None if state is State.OPEN else onset + 5 * HOUR
    place = {"id": str(day), "site": "hq", "meter": meter, "point": point, "key": "k", "kind": kind}
    times = {"onset": onset, "raised": onset + HOUR, "cleared": end, "ended": end, "state": state}
    alarm = Alarm(**place, **times, title=title, message=f"{title}.", figures=Figures(**figures))
    record_events(db, [Event(Transition.RAISED, onset, alarm)], onset)


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    with open_database(folder, durable=False) as db:
        add_meter(db, "main")
        add_meter(db, MARKUP)
        point_id(db, "hq", "unheard")
        add_alarm(db, "Much energy", 3, amount=2, amount_unit="MWh")
        add_alarm(db, "Little energy", 5, Kind.SUDDEN, amount=900, amount_unit="kWh")
        add_alarm(db, "Dear", 8, amount=400, amount_unit="kWh", cost=98, currency="£")
        add_alarm(db, "False", 9, state=State.DISMISSED, amount=5000, amount_unit="kWh")
        add_alarm(db, "Gateway", 20, Kind.GATEWAY, meter="")
        add_alarm(db, MARKUP, 30, meter=MARKUP, state=State.OPEN, amount=-7, amount_unit=MARKUP)
        write_report(db, SETTINGS, "hq", folder / "report.html", START, MARKUP)

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_program("chromium"))
        page = browser.new_page(viewport={"width": 360, "height": 700}, timezone_id="America/Denver")
        page.trouble = []
        page.on("pageerror", lambda error: page.trouble.append(error))
        page.on("console", lambda message: message.type == "error" and page.trouble.append(message.text))
        page.on(
            "request", lambda request: request.is_navigation_request() or page.trouble.append(request.url)
        )
        page.goto((folder / "report.html").as_uri(), timeout=120_000)
        expect(page.locator(".chart .cartesianlayer")).to_have_count(10, timeout=120_000)
        yield page
        browser.close()


def row(page, section, heading):
    cells = page.locator(f"#{section} tr", has=page.get_by_role("rowheader", name=heading, exact=True))
    return [cell.replace("\xa0", " ") for cell in cells.last.locator("td").all_inner_texts()]


def test_it_fits_a_phone_and_draws_without_errors_or_requests(page):
    assert page.trouble == []
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_findings_are_ranked_by_cost_and_then_energy_in_the_sites_time(page):
    titles = page.locator(".finding .what b").all_inner_texts()

    assert titles == ["Dear", "Much energy", "Little energy", MARKUP, "Gateway"]
    assert "From Tue 9 Jun 2026, 02:00, closed after 5 hours" in page.inner_text("#alarm-8")
    assert page.eval_on_selector(".detail", "chart => chart.data[0].x[0]") == "2026-06-01T02:00"
    assert "£98" in page.inner_text(".tiles")


def test_markup_stays_text_in_the_page_and_its_charts(page):
    assert page.inner_text("h1") == MARKUP
    assert page.text_content("#alarm-30 .ytitle") == MARKUP
    assert page.locator("img").count() == 0


def test_a_wild_reading_is_marked_and_spoils_neither_axis_nor_figures(page):
    chart = page.eval_on_selector("#alarm-30 .chart", "c => [c.layout.yaxis.range, c.data.at(-1).text]")

    assert chart[0][1] < 150
    assert chart[1][0].startswith("1e+36")
    assert row(page, "quality", "main") == ["97 %", "0.1 %", "0 %", "2.5 %", "24 hours"]
    assert row(page, "quality", "unheard") == ["0 %", "0 %", "0 %", "100 %", "40 days"]
    assert row(page, "meters", "main")[0] == f"{39 * 24 * 105 - 100:,} kWh"
    assert row(page, "accuracy", "loadvane's forecast") == ["2 kW", "1.9 %", "80 % better"]


def test_the_buttons_move_a_meters_chart(page):
    meter = page.locator(".meter", has=page.get_by_text("main", exact=True))

    meter.get_by_role("button", name="All").click()
    meter.get_by_role("button", name="3 days").click()
    meter.get_by_role("button", name="Earlier").click()

    shown = meter.locator(".detail").evaluate("chart => chart.layout.xaxis.range")
    assert [time[5:13].replace("T", " ") for time in shown] == ["06-16 14", "06-19 14"]


def test_an_empty_period_says_so(db, tmp_path):
    add_meter(db, "main")

    write_report(db, SETTINGS, "hq", tmp_path / "report.html", TIMES.stop, "Later")

    assert "no meter has readings in this period" in (tmp_path / "report.html").read_text(encoding="utf-8")
    with pytest.raises(ReportError, match="absent"):
        write_report(db, SETTINGS, "hq", tmp_path / "absent" / "report.html", START, "Nowhere")


@pytest.mark.parametrize(("kind", "is_shown"), [(Kind.SUSTAINED, True), (Kind.ABSURD, False)])
def test_a_load_far_above_the_usual_is_on_the_scale_if_the_building_is_to_blame(kind, is_shown, db):
    point, site, onset = add_meter(db, "main"), SETTINGS.sites["hq"], START + 3 * DAY
    burst = [(time, 5000, 1, False) for time in range(onset, onset + 5 * HOUR, HOUR)]
    replace_steps(db, point, onset, onset + 5 * HOUR, np.array(burst, STEP))
    add_alarm(db, "Burst", 3, kind)

    (stored,) = points_of(db, "hq")
    record = load_record(db, site, stored, site.points["main"], START, TIMES.stop, find_alarms(db))

    assert record.on_scale["reading"].max() == (5000 if is_shown else 110)
