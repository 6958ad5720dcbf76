"""The console in real Chromium, on a phone whose time zone is not the site's."""

from contextlib import contextmanager
from functools import partial
from threading import Event, Thread

import pytest
from playwright.sync_api import expect, sync_playwright

from loadvane import clock
from loadvane.clock import HOUR
from loadvane.pipeline.requests import submit
from loadvane.store.problems import Problem, report_problems
from loadvane.web.app import build_app
from loadvane.web.server import WebServer
from tests.daemon.web.building import POWER, add_meter, settings_of
from tests.servers import find_program, free_port, wait_for
from tests.timeline import Timeline, at, high

MARKUP = """=1+1 "'></script><img src=x onerror=alert(1)> %{x}&amp; a/b?c#d"""
NAME = MARKUP.replace("{x}", "")  # braces would make it a template
TOKEN = "a-long-enough-secret"
WIDTH = 360


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_program("chromium"))


@pytest.fixture
def console(browser, db, tmp_path, monkeypatch):
    """Opens a page on a console with one alarm. It must end with no error, and no request to another host."""

    @contextmanager
    def open_console(**http):
        points = {NAME: POWER | {"label": MARKUP}, "lights": POWER | {"part_of": NAME, "label": MARKUP}}
        address = f"127.0.0.1:{free_port()}"
        settings = settings_of(tmp_path, {NAME: points}, "Asia/Tokyo", http={"listen": address} | http)
        monkeypatch.setattr(clock, "now", lambda: at(9.5))
        main = Timeline(db, settings, NAME, NAME)
        main.step(9, high(parts={main.keys["lights"]: 30.0}))
        add_meter(db, NAME, NAME, at(9), [100.0] * 200 + [140.0])
        add_meter(db, NAME, "lights", at(9), [10.0] * 200 + [40.0], normal=None, stage=None)
        report_problems(db, [Problem(MARKUP, "not a number", 1, at(9), MARKUP)])
        app, stop = build_app(settings, [], lambda: True, partial(submit, settings)), Event()
        server = Thread(target=WebServer(settings.http, app).run, args=(stop,))
        server.start()

        url, trouble = f"http://{address}/", []
        page = browser.new_page(
            base_url=url, viewport={"width": WIDTH, "height": 700}, timezone_id="America/Denver"
        )
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: trouble.append(error))
        # Chromium logs an answer such as 401 as an error, although the page deals with it.
        page.on(
            "console", lambda m: m.type == "error" and "status of 40" not in m.text and trouble.append(m.text)
        )
        page.on("response", lambda response: response.status == 404 and trouble.append(response.url))
        page.on(
            "request", lambda request: request.url.startswith((url, "data:")) or trouble.append(request.url)
        )
        page.timeline, page.stop_server = main.hand_over(), lambda: (stop.set(), server.join())
        try:
            yield page, trouble
        finally:
            page.close()
            page.stop_server()
        assert trouble == []

    return open_console


def check(page, charts=0):
    expect(page.locator(".chart .cartesianlayer")).to_have_count(charts)
    expect(page.locator("main")).to_contain_text(MARKUP)
    assert page.locator("main img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == WIDTH


def act(page, choice, who="Facilities", comment=""):
    page.get_by_role("radio", name=choice).check()
    page.get_by_label("Your name").fill(who)
    page.get_by_label("Comment").fill(comment)
    with page.expect_navigation():
        page.get_by_role("button", name=choice).click()


def test_every_page_draws_and_keeps_names_as_text(console):
    with console() as (page, _):
        page.goto("/")
        expect(page.get_by_role("heading", level=1)).to_have_text("1 alarm needs attention")
        expect(page.locator(".meter-row")).to_contain_text("140 kW 17:00\N{EN DASH}18:00")
        check(page)

        page.locator(".meter-row").click()
        check(page, charts=3)
        expect(page.locator(".legendtext", has_text="Outlook range")).to_be_visible()
        expect(page.locator(".legendtext", has_text="onerror")).to_have_text(MARKUP)
        page.get_by_role("link", name="Year", exact=True).click()
        expect(page.locator(".legendtext", has_text="Low to high")).to_be_visible()

        for name in ("Alarms", "Models", "Health"):
            page.get_by_role("link", name=name, exact=True).click()
            expect(page.get_by_role("heading", level=1)).to_have_text(name)
            check(page)


def test_the_legend_stays_above_its_chart_when_the_phone_is_turned(console):
    with console() as (page, _):
        page.goto("/")
        page.locator(".meter-row").click()
        check(page, charts=3)
        page.set_viewport_size({"width": 1200, "height": WIDTH})
        plot, legend = (page.locator(f".chart {part}").first for part in (".nsewdrag", ".legend"))

        def is_clear():
            below, above = plot.bounding_box(), legend.bounding_box()
            return below and above and below["width"] > 700 and above["y"] + above["height"] <= below["y"]

        wait_for(is_clear, "a legend above the widened chart")


def test_an_alarm_is_acknowledged_shelved_and_accepted(console):
    with console() as (page, _):
        page.goto("/")
        page.locator(".alarm-row").click()
        check(page, charts=1)
        expect(page.locator(".bars td:last-child")).to_have_text(["30 kW", "10 kW"])

        act(page, "Acknowledge", who=MARKUP, comment=MARKUP)
        expect(page.locator("#state")).to_have_text("Acknowledged")
        expect(page.locator(".history li").first).to_contain_text(f"Acknowledged by {MARKUP}")
        expect(page.locator(".history blockquote")).to_have_text(MARKUP)
        expect(page.get_by_label("Your name")).to_have_value(MARKUP)
        check(page, charts=1)

        act(page, "Shelve")
        expect(page.locator("#state")).to_contain_text("Shelved until Tue 3 Mar 18:3")
        assert 24 * HOUR <= page.timeline.alarm.shelved_until - clock.now() < 25 * HOUR

        act(page, "Accept as new normal")
        expect(page.locator("#state")).to_have_text("Accepted as normal")
        assert page.locator("form").count() == 0


def test_signing_in_by_keyboard_leads_to_the_page_that_was_asked_for(console):
    with console(token=TOKEN) as (page, _):
        page.goto("/health")
        assert MARKUP not in page.locator("body").inner_text()
        page.get_by_label("Token").fill("wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_have_text("That is not the token.")
        page.get_by_label("Token").fill(TOKEN)
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", level=1)).to_have_text("Health")
        assert page.evaluate("document.cookie") == ""

        # As from a notice in webmail, which the browser follows without the cookie.
        url = page.url
        page.goto(f"data:text/html,<a href='{url}'>notice</a>")
        page.get_by_role("link").click()
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_role("heading", level=1)).to_have_text("Sign in")


def test_the_overview_keeps_itself_fresh_and_says_when_it_cannot(console):
    with console() as (page, trouble):
        page.clock.install()
        page.goto("/")
        page.timeline.step(10)
        page.clock.run_for(30_000)
        expect(page.get_by_role("heading", level=1)).to_have_text("All is normal")

        page.stop_server()
        page.clock.run_for(30_000)
        expect(page.get_by_role("alert")).to_contain_text("not answering")
        trouble[:] = [text for text in trouble if "ERR_CONNECTION_REFUSED" not in str(text)]
