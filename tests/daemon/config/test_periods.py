import re
from datetime import date

import pandas as pd
import pytest

from loadvane.config.loading import load_settings
from loadvane.errors import SettingsError

SITE = """
[sites.school]
timezone = "Europe/London"
periods = ["break"]
points.main = { kind = "power" }
[periods.break]
"""


def event(title, *lines):
    return "\r\n".join(["BEGIN:VEVENT", f"UID:{title}", f"SUMMARY:{title}", *lines, "END:VEVENT\r\n"])


def calendar(*events):
    return f"BEGIN:VCALENDAR\r\nVERSION:2.0\r\n{''.join(events)}END:VCALENDAR\r\n"


HALF_TERM = event("Half Term", "DTSTART;VALUE=DATE:20270215", "DTEND;VALUE=DATE:20270220")


@pytest.fixture
def load(tmp_path):
    def load(period, ics=None):
        if ics is not None:
            (tmp_path / "term.ics").write_text(ics, encoding="utf-8")
            period += '\ncalendar = "term.ics"'
        (tmp_path / "loadvane.toml").write_text(SITE + period, encoding="utf-8")
        return load_settings(tmp_path / "loadvane.toml")

    return load


def days(settings):
    return [
        (f"{span.first:%m-%d}", f"{span.last:%m-%d}") for span in settings.periods["break"].spans("break")
    ]


def test_dates_are_single_days_or_ranges(load):
    settings = load('dates = [2027-05-03, [2027-07-24, 2027-09-01], "2027-12-24"]')
    assert days(settings) == [("05-03", "05-03"), ("07-24", "09-01"), ("12-24", "12-24")]


def test_a_closed_period_is_not_worked_and_an_events_end_date_is_left_out(load):
    settings = load("closed = true", calendar(HALF_TERM.replace("20270220", "20270217")))
    noons = pd.date_range("2027-02-15T12:00Z", periods=3, freq="D")
    assert settings.calendar(settings.sites["school"]).describe(noons)["working"].tolist() == [
        False,
        False,
        True,
    ]


def test_match_picks_events_by_their_title(load):
    concert = event("Concert", "DTSTART:20270301T190000Z", "DTEND:20270302T000000Z")
    cancelled = event("Extra half term", "DTSTART;VALUE=DATE:20270401", "STATUS:CANCELLED")
    ics = "\ufeff" + calendar(HALF_TERM, concert, cancelled)
    assert days(load('match = "half term"', ics)) == [("02-15", "02-19")]
    assert days(load("", ics)) == [("02-15", "02-19"), ("03-01", "03-01")]


def test_repeating_events_are_unrolled(load):
    lines = ["DTSTART;VALUE=DATE:20270108", "RRULE:FREQ=WEEKLY;COUNT=3", "EXDATE;VALUE=DATE:20270115"]
    assert days(load("", calendar(event("Shut", *lines)))) == [("01-08", "01-08"), ("01-22", "01-22")]
    yearly = load("", calendar(event("Shut", "DTSTART;VALUE=DATE:20261224", "RRULE:FREQ=YEARLY")))
    assert yearly.periods["break"].spans("break")[-1].first == date(2049, 12, 24)


@pytest.mark.parametrize(
    ("period", "ics", "message"),
    [
        ("dates = [[2027-09-01, 2027-07-24]]", None, "ends on 2027-07-24, before it starts on 2027-09-01"),
        ("dates = [20270503]", None, "should be a day, such as"),
        ("closed = true", None, "has no days"),
        ('match = "term"', None, "add calendar"),
        ('calendar = "lost.ics"', None, "lost.ics: No such file"),
        ("", "<html>Please sign in</html>", "term.ics is not a usable iCalendar"),
        ("", "", "term.ics is not a usable iCalendar"),
        ("", calendar(HALF_TERM)[:-30], "term.ics is not a usable iCalendar"),
        ("", calendar(HALF_TERM, event("Shut", "DTSTART:soon")), "term.ics is not a usable iCalendar"),
        ("", calendar(event("Shut")), 'the event "Shut" has no start'),
        ('match = "summer"', calendar(HALF_TERM), 'its titles: "Half Term"'),
        ("", calendar(event("Bell", "DTSTART:20270101T000000Z", "RRULE:FREQ=SECONDLY")), "within a day"),
        pytest.param("", " " * 2_000_001, "the limit for a calendar", id="too large"),
    ],
)
def test_wrong_periods_are_explained(load, period, ics, message):
    with pytest.raises(SettingsError, match=rf"periods\.break.*{re.escape(message)}"):
        load(period, ics)
