"""Tables as suppliers, building systems and spreadsheets lay them out."""

import pandas as pd
import pytest

from loadvane.clock import MINUTE, millis
from loadvane.files import delimited
from loadvane.files.describing import describe
from loadvane.files.options import FileError
from tests.daemon.files.test_reading import hourly, times, values

HALF_HOURS = pd.date_range("2025-03-13", periods=96, freq="30min")
LOADS = [number * 37 % 101 for number in range(96)]


def rows(header, when):
    return "\n".join([header, *(f"{when(t)};{load}" for t, load in zip(HALF_HOURS, LOADS, strict=True))])


def number_of(time):
    return 2 * time.hour + time.minute // 30 + 1


def assert_is_whole(table):
    (channel,) = table.channels
    assert channel.times.tolist() == [millis(time.tz_localize("UTC")) for time in HALF_HOURS]
    assert channel.values.tolist() == LOADS


@pytest.mark.parametrize(
    ("header", "when"),
    [
        ("Date;Time", lambda t: f"{t:%Y%m%d};{100 * t.hour + t.minute}"),
        ("Date;Time", lambda t: f"{t:%Y%m%d};{10000 * t.hour + 100 * t.minute}"),
        ("Date;Hour", lambda t: f"{t:%F};{t.hour + t.minute / 60:g}"),
        ("Date;Time", lambda t: f"{45716 + t.day};{(number_of(t) - 1) / 48:.9f}"),
        ("Date;Time", lambda t: f"{t:%F} 00:00:00.000;1899-12-30 {t:%T}"),
        ("Date;Time", lambda t: f"{t:%F};{t:%R}" if number_of(t) == 1 else f";{t:%R}"),
        ("Date;Heure", lambda t: f"{t.day} mars 2025;{t:%Hh%M}"),
        ("Pvm;Klo", lambda t: f"{t.day}.3.2025;{t.hour}.{t:%M}"),
        ("Settlement Date;Settlement Period", lambda t: f"{t:%d/%m/%Y};{number_of(t)}"),
        ("Date;Period", lambda t: f"{t:%F};{number_of(t)}.0"),
        ("Date;Period;Time", lambda t: f"{t:%F};{number_of(t)};{t:%R}"),
    ],
)
def test_a_time_of_day_apart_from_its_date(read, monkeypatch, header, when):
    monkeypatch.setattr(delimited, "HEAD_ROWS", 60)
    table = read(rows(f"{header};kWh", when))
    assert_is_whole(table)
    assert not table.faults.count


@pytest.mark.parametrize(
    ("stamp", "day"),
    [
        ("Do., 13. März 2025 15:30 Uhr", "03-13"),
        ("13. Mrz 25 15:30", "03-13"),
        ("1er août 2025 15h30", "08-01"),
        ("mar. 15 juil. 2025 à 15:30", "07-15"),
        ("13 de diciembre de 2025 15:30", "12-13"),
        ("13-okt-2025 15:30", "10-13"),
        ("Mar 13, 2025 3:30\N{NARROW NO-BREAK SPACE}PM", "03-13"),
    ],
)
def test_months_in_other_languages(read, stamp, day):
    assert times(read(f"time;kW\n{stamp};1")) == [f"2025-{day}T15:30:00Z"]


def test_a_total_with_a_date_but_no_time_does_not_replace_midnight(read):
    table = read(rows("Date;Time;kWh", lambda t: f"{t:%F};{t:%R}") + "\n2025-03-14;;5000")
    assert_is_whole(table)
    assert table.faults.count == 1


@pytest.mark.parametrize("in_columns", [False, True])
@pytest.mark.parametrize(("month", "days"), [(3, {29: 48, 30: 46, 31: 48}), (10, {25: 48, 26: 50, 27: 48})])
def test_settlement_periods_run_on_through_a_clock_change(read, month, days, in_columns):
    lines, loads = [], []
    for day, count in days.items():
        own = [str(100 * day + number) for number in range(count)]
        loads += map(float, own)
        across = [f"{day}/{month}/2025," + ",".join(own + [""] * (50 - count))]
        down = [f"{day}/{month}/2025,{number},{load}" for number, load in enumerate(own, 1)]
        lines += across if in_columns else down
    headings = [f"HH{number:02}" for number in range(1, 51)] if in_columns else ["Period", "kWh"]
    (channel,) = read("\n".join([",".join(["Date", *headings]), *lines]), "Europe/London").channels
    start = millis(pd.Timestamp(2025, month, min(days), tz="Europe/London"))
    starts = channel.times - 30 * MINUTE * bool(channel.stamps_end)
    assert starts.tolist() == [start + 30 * MINUTE * number for number in range(len(loads))]
    assert channel.values.tolist() == loads


def test_periods_that_do_not_fill_a_day_stop_it(read):
    text = "date,period,kWh\n" + "".join(f"2025-01-13,{number},{number}.5\n" for number in (1, 2, 3))
    with pytest.raises(FileError, match="--id-column"):
        read(text)
    assert values(read(text, id_columns=("period",))) == {"1": [1.5], "2": [2.5], "3": [3.5]}


@pytest.mark.parametrize(("heading", "series"), [("kWh_{0},Flag_{0}", 1), ("Flat {0},Note {0}", 48)])
def test_numbered_columns_are_times_of_day_only_if_named_so(read, heading, series):
    header = ",".join(["Date", *(heading.format(number) for number in range(1, 49))])
    table = read(f"{header}\n2025-01-13," + ",".join(f"{load},A" for load in LOADS[:48]))
    assert len(table.channels) == series
    assert [value for own in values(table).values() for value in own] == LOADS[:48]


def test_a_column_for_each_day(read):
    lines = [f"{t:%R},{LOADS[at]},{LOADS[at + 48]},9" for at, t in enumerate(HALF_HOURS[:48])]
    assert_is_whole(read("\n".join(["Usage", "Time,13/03/2025,14/03/2025,Total", *lines, "Total,9,9,9"])))


def test_series_side_by_side_each_keep_their_own_times(read):
    table = read(
        "Time,main,Time,boiler\n2025-01-13 00:00,1,2025-01-13 05:00,7\n"
        "2025-01-13 01:00,2,2025-01-13 05:30,8\n,,2025-01-13 06:00,9"
    )
    assert values(table) == {"main": [1, 2], "boiler": [7, 8, 9]}
    said = "\n".join(describe(table, {}))
    assert "3 readings from 2025-01-13T05:00:00Z to 2025-01-13T06:00:00Z" in said
    assert "not read" not in said
    assert not table.faults.count


def test_a_reading_whose_status_is_bad_is_a_gap(read):
    statuses = ("{ok}", '"{alarm,fault}"', "BadCommunicationError", "Estimated", "No error")
    table = read(hourly("time,Status,kW", *(f"{status},{at}" for at, status in enumerate(statuses))))
    assert values(table) == {"kW": [0, 3, 4]}
    assert table.faults.describe()[0] == 'line 3, column "kW": its status is "{alarm,fault}"'

    each_its_own = hourly(
        "time,a,Quality,b,Quality,Chiller status", "1,Bad,2,Good,Fault", "3,Good,4,Bad,Fault"
    )
    assert values(read(each_its_own)) == {"a": [3], "b": [2]}


@pytest.mark.parametrize(
    "text",
    [
        '"Date Time, GMT-05:00",kW\n2025-07-13 09:30,1',
        "Date,Time (UTC+5:30),kW\n2025-07-13,20:00,1",
        "Zeit (UTC+1),kW\n2025-07-13 15:30,1",
        "Date,Time,Time zone,kW\n2025-07-13,14:30,UTC,1",
        "Time,UTC offset,kW\n2025-07-13 10:30,-04:00,1",
        "Date,Time,AM/PM,kW\n2025-07-13,04:30,PM,1",
    ],
)
def test_a_heading_or_another_column_may_complete_the_time(read, text):
    table = read(text, "Europe/Berlin")
    assert (times(table), values(table)) == (["2025-07-13T14:30:00Z"], {"kW": [1]})


@pytest.mark.parametrize("direction", [1, -1])
def test_a_midnight_that_comes_last_under_its_date_closes_that_day(read, direction):
    header, *lines = rows("Date;Time;kWh", lambda t: f"{t:%F};{t + pd.Timedelta('30min'):%R}").split("\n")
    (channel,) = read("\n".join([header, *lines[::direction]])).channels
    assert channel.stamps_end
    assert (channel.times - 30 * MINUTE).tolist() == [millis(time.tz_localize("UTC")) for time in HALF_HOURS]
    assert channel.values.tolist() == LOADS


def test_a_day_that_is_given_again_keeps_its_midnight(read):
    header, *lines = rows("Time;kWh", str).split("\n")
    assert_is_whole(read("\n".join([header, *lines, *lines[48:]])))


def test_names_above_a_row_with_the_heading_of_the_time_and_the_units(read):
    table = read(hourly(",Main,Gas\nTime (UTC),kW,m3", "1,2", "3,4", "5,6"), "Asia/Tokyo")
    assert [(channel.name, channel.unit) for channel in table.channels] == [("Main", "kW"), ("Gas", "m³")]
    assert times(table)[0] == "2025-01-13T00:00:00Z"


@pytest.mark.parametrize("total", ["Total;1128;4800", ";1128;4800"])
def test_a_row_of_totals_does_not_change_how_hours_are_read(read, total):
    table = read(rows("Date;Hour;kWh", lambda t: f"{t:%F};{t.hour + t.minute / 60:g}") + f"\n{total}")
    assert_is_whole(table)
    assert table.faults.count == 1


def test_columns_that_run_backwards_through_the_day(read):
    header = ",".join(["Date", *(f"{t:%R}" for t in HALF_HOURS[47::-1])])
    days = [",".join(map(str, [f"2025-03-{13 + n}", *LOADS[48 * n :][47::-1]])) for n in (0, 1)]
    assert_is_whole(read("\n".join([header, *days])))


@pytest.mark.parametrize(
    ("headings", "labels", "name"),
    [
        ("Meter id,Meter name", ["7,Hall", "7,Hall", "7,Old hall"], "7"),
        ("Meter", ["Le café", "Le\N{NO-BREAK SPACE}café", "Le cafe\N{COMBINING ACUTE ACCENT}"], "Le café"),
    ],
)
def test_a_meter_stays_one_series_when_its_name_is_written_otherwise(read, headings, labels, name):
    table = read(hourly(f"time,{headings},value", *(f"{label},{at}.5" for at, label in enumerate(labels))))
    assert values(table) == {name: [0.5, 1.5, 2.5]}
