import zipfile
from datetime import date, datetime, time, timedelta

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loadvane.clock import iso
from loadvane.files import cells, workbook
from loadvane.files.options import FileError, ReadOptions
from loadvane.files.reading import read_table


def read_path(path, zone="UTC", **options):
    return read_table(path, ReadOptions(**options), lambda names: zone)


def values(table):
    return {channel.name: channel.values.tolist() for channel in table.channels}


def times(table):
    return [iso(moment) for moment in table.channels[0].times.tolist()]


def hourly(header, *rows, separator=","):
    lines = (f"2025-01-13 {hour:02}:00{separator}{row}" for hour, row in enumerate(rows))
    return "\n".join([header, *lines])


@pytest.mark.parametrize(
    "stamp",
    [
        "2025-03-25T14:30:00Z",
        "2025-03-25 15:30",
        "2025-03-25T09:30:00.000-05:00",
        "2025-03-25T07:30:00-07:00 Los_Angeles",
        "2025-03-25 20:00:00+0530",
        "2025/3/25 15:30:00",
        "25/03/2025 15:30",
        "25.03.25 15:30:00",
        "25.03.2025 15.30",
        "3/25/2025 3:30 PM",
        "25-Mar-25 10:30:00 AM EDT",
        '"Tuesday, March 25th, 2025 3:30 pm"',
        "25 Mar 2025 14:30 GMT",
        "25.03.2025 15:30 - 25.03.2025 15:45",
        "20250325T143000Z",
        "202503251530",
        "1742913000",
        "1742913000000",
        "1742913000000000000",
        "45741.6458333333",
    ],
)
def test_spellings_of_a_time(read, stamp):
    assert times(read(f"time,kw\n{stamp},1\n", "Europe/Berlin")) == ["2025-03-25T14:30:00Z"]


def test_noon_and_midnight_on_a_twelve_hour_clock(read):
    table = read("time,kw\n3/25/2025 12:00 AM,1\n3/25/2025 12:00 PM,2\n")
    assert times(table) == ["2025-03-25T00:00:00Z", "2025-03-25T12:00:00Z"]


def test_day_and_month_that_could_be_either_way_stop_it(read):
    text = "time,kw\n01/02/2025 10:00,1\n01/03/2025 10:00,2\n"
    with pytest.raises(FileError, match=r'line 2: "01/02/2025".*--date-order'):
        read(text)
    assert times(read(text, date_order="dmy"))[1] == "2025-03-01T10:00:00Z"
    assert times(read(text, date_order="mdy"))[1] == "2025-01-03T10:00:00Z"


def test_a_late_date_settles_the_order_for_all(read):
    stamps = pd.date_range("2025-02-01", "2025-02-13", freq="15min")
    table = read("time,kw\n" + "".join(f"{stamp:%m/%d/%y %H:%M},1\n" for stamp in stamps))
    assert times(table) == [f"{stamp:%Y-%m-%dT%H:%M:%SZ}" for stamp in stamps]


def test_a_mistyped_year_is_left_out(read):
    table = read("time,kw\n2015-01-01,9\n" + "".join(f"2025-01-{day:02},1\n" for day in range(1, 31)))
    assert values(table) == {"kw": [1] * 30}
    assert table.faults.describe() == ['line 2, column "time": "2015-01-01" is far from all the other dates']


def test_a_short_year_may_come_first(read):
    assert times(read("time,kw\n24-01-15 10:00,1\n24-01-16 10:00,2\n"))[1] == "2024-01-16T10:00:00Z"


@pytest.mark.parametrize("direction", [1, -1])
def test_the_repeated_autumn_hour_keeps_its_order(read, direction):
    rows = ["01:00,5", "02:00,6", "02:00,7", "03:00,8"][::direction]
    table = read("time,kw\n" + "".join(f"2026-10-25 {row}\n" for row in rows), "Europe/Berlin")
    assert times(table) == ["2026-10-24T23:00:00Z", *(f"2026-10-25T0{hour}:00:00Z" for hour in range(3))]
    assert values(table) == {"kw": [5, 6, 7, 8]}


@pytest.mark.parametrize("rows", ["00,1 30,2 00,3 30,4", "00,1 00,3 30,2 30,4", "10,1 50,2 05,3 55,4"])
def test_the_repeated_hour_may_run_twice_or_be_interleaved(read, rows):
    text = "time,kw\n2025-10-26 01:30,0\n" + "".join(f"2025-10-26 02:{row}\n" for row in rows.split())
    assert values(read(text, "Europe/Berlin")) == {"kw": [0, 1, 2, 3, 4]}


def test_an_empty_cell_still_counts_as_the_first_of_the_repeated_hours(read):
    table = read("time,kw\n2025-10-26 02:00,\n2025-10-26 02:00,7\n", "Europe/Berlin")
    assert times(table) == ["2025-10-26T01:00:00Z"]


@pytest.mark.parametrize(
    ("day", "hours"),
    [
        ("2025-11-02", [1, 2, 2, *range(3, 25)]),
        ("2025-11-02", [1, 1, *range(2, 25)]),
        ("2025-03-09", [1, 2, *range(4, 25)]),
        ("2025-03-09", [1, *range(3, 25)]),
    ],
)
def test_hours_ending_by_either_convention_fill_the_day(read, day, hours):
    table = read("Date,Hour,kWh\n" + "".join(f"{day},{hour},1\n" for hour in hours), "America/New_York")
    ends = pd.date_range(day, periods=len(hours) + 1, freq="h", tz="America/New_York")[1:]
    assert table.channels[0].times.tolist() == ends.as_unit("ms").asi8.tolist()
    assert table.channels[0].stamps_end


def test_a_reading_in_the_skipped_spring_hour_is_reported(read):
    text = "time,kw\n2025-03-30 01:00,1\n2025-03-30 02:00,2\n2025-03-30 03:00,3\n"
    table = read(text, "Europe/Berlin")
    assert values(table) == {"kw": [1, 3]}
    assert "line 3" in table.faults.describe()[0]
    assert "--file-timezone" in table.faults.describe()[0]
    assert values(read(text, "Europe/Berlin", file_timezone="Etc/GMT-1")) == {"kw": [1, 2, 3]}


def test_a_heading_may_say_that_times_are_utc(read):
    assert times(read(hourly("Time (UTC),kw", 1), "Asia/Tokyo")) == ["2025-01-13T00:00:00Z"]


@pytest.mark.parametrize(
    ("separator", "cells", "expected"),
    [
        (";", ["1.234,5", "0,25", "7"], [1234.5, 0.25, 7]),
        (";", ["1 234,5", "-3,5", "1e3"], [1234.5, -3.5, 1000]),
        (";", ["1'234.5", "\N{MINUS SIGN}2"], [1234.5, -2]),
        (",", ['"1,234.5"', '"12,345"', "(4.5)", "3-"], [1234.5, 12345, -4.5, -3]),
        (",", ["1.234", "2.345"], [1.234, 2.345]),
        ("\t", ["1.5 kW", "2kW", "500 W", "3"], [1.5, 2, 0.5, 3]),
    ],
)
def test_spellings_of_a_number(read, separator, cells, expected):
    table = read(hourly(f"time{separator}main", *cells, separator=separator))
    assert values(table) == {"main": expected}
    assert not table.faults.count


def test_a_mark_that_could_be_either_stops_it(read):
    text = hourly("time;main", "987", "1,234", separator=";")
    with pytest.raises(FileError, match=r'line 3, column "main": "1,234".*--decimal'):
        read(text)
    assert values(read(text, decimal="comma")) == {"main": [987, 1.234]}
    assert values(read(text, decimal="point")) == {"main": [987, 1234]}


@settings(max_examples=40)
@given(
    st.lists(st.integers(-(10**11), 10**11), min_size=1, max_size=8),
    st.sampled_from([("", "."), (",", "."), (".", ","), (" ", ","), ("", ","), ("'", ".")]),
)
def test_any_number_survives_its_local_spelling(tmp_path_factory, hundredths, marks):
    spelled = [f"{n / 100:_.2f}".replace(".", marks[1]).replace("_", marks[0]) for n in hundredths]
    path = tmp_path_factory.getbasetemp() / "numbers.csv"
    path.write_text(hourly("time;main", *spelled, separator=";"))
    assert values(read_path(path)) == {"main": [n / 100 for n in hundredths]}


@settings(max_examples=60)
@given(st.lists(st.text('0123456789:/-., ;"\nTZe\x00', max_size=20), max_size=6))
def test_rubbish_gets_an_error_or_a_table_but_no_crash(tmp_path_factory, pieces):
    path = tmp_path_factory.getbasetemp() / "rubbish.csv"
    path.write_text("time,kw\n" + "\n2025-01-13 ".join(pieces))
    try:
        table = read_path(path)
    except FileError as error:
        assert str(path) in str(error)  # noqa: PT017
    else:
        assert all(np.isfinite(c.values).all() and (np.diff(c.times) > 0).all() for c in table.channels)


@pytest.mark.parametrize("before", [0, 1500])
def test_bad_cells_are_named_and_lose_nothing_else(read, before):
    stamps = [
        f"{stamp:%Y-%m-%d %H:%M}" for stamp in pd.date_range("2025-01-01", periods=before + 7, freq="h")
    ]
    ends = ["1,2", "oops,4", '"5,6', "7", "1,5,8", "n/a,1e999", "9,10"]
    rows = [f"{stamp},{end}" for stamp, end in zip(stamps, ["0,0"] * before + ends, strict=True)]
    table = read("\n".join(["time,a,b", *rows, "", "soon,1,1", "2099-01-01 00:00,1,1", "time,a,b"]))

    assert {name: own[before:] for name, own in values(table).items()} == {
        "a": [1, 5, 7, 9],
        "b": [2, 4, 6, 10],
    }
    assert table.faults.describe() == [
        f'line {before + 3}, column "a": "oops" is not a number',
        f"line {before + 6}: it has more cells than the header",
        f'line {before + 7}, column "b": "1e999" is not a number',
        f'line {before + 10}, column "time": "soon" is not a time',
        f'line {before + 11}, column "time": "2099-01-01" is in the future',
    ]


@pytest.mark.parametrize(
    "top",
    [
        "\ufeffsep=,\nMain report\n\nStart date,2025-01-13\nMeter number,123\n,\nWhen,Main (kW)",
        'time,"Main\n(kW)"',
        "Date,Main\n,[kW]",
        "Date,Main\ndate,kW",
        "Site,North\ntime,kW",
    ],
)
def test_titles_and_units_around_the_header(read, top):
    table = read(hourly(top, 1, 2, 3))
    assert [(channel.unit, channel.values.tolist()) for channel in table.channels] == [("kW", [1, 2, 3])]
    assert not table.faults.count


@pytest.mark.parametrize(
    "text",
    [
        "Year,Month,Day,Hour,Minute,main\n2025,1,2,0,0,1\n2025,1,2,1,0,2",
        "main,DAY,MONTH,YEAR,HOUR\n1,2,1,2025,0\n2,2,1,2025,1",
        "TYPE,DATE,START TIME,END TIME,main,COST\n"
        "Use,2025-01-02,00:00,00:59,1,$0.1\nUse,2025-01-02,01:00,01:59,2,$0.2",
        "Until date,From date,From time,main\n2025-01-02,2025-01-02,00:00,1\n2025-01-03,2025-01-02,01:00,2",
        "year,month,day,time,main\n2025,1,2,2025-01-02 00:00,1\n2025,1,2,2025-01-02 01:00,2",
        "year,month,day,time,main\n2025,1,2,00:00,1\n2025,1,2,01:00,2",
        "#datatype,string,long,dateTime:RFC3339,dateTime:RFC3339,double,string\n#default,_result,,,,,\n"
        ",result,table,_start,_time,_value,_field\n"
        ",,0,2025-01-01T00:00:00Z,2025-01-02T00:00:00Z,1,main\n,,0,2025-01-01T00:00:00Z,2025-01-02T01:00:00Z,2,main",
        ",time,main\n0,2025-01-02,1\n1,2025-01-02 01:00,2",
    ],
)
def test_other_ways_to_lay_out_the_time(read, text):
    table = read(text)
    assert values(table) == {"main": [1, 2]}
    assert times(table) == ["2025-01-02T00:00:00Z", "2025-01-02T01:00:00Z"]


def test_headings_may_be_meter_ids_or_absent(read):
    assert values(read(hourly("time,1001,1002", "1,2"))) == {"1001": [1], "1002": [2]}
    assert values(read(hourly("", "1,2"))) == {"column 2": [1], "column 3": [2]}


def test_a_counter_is_not_taken_for_a_time(read):
    table = read(hourly("time,Start reading", 45000, 45001))
    assert values(table) == {"Start reading": [45000, 45001]}


def test_a_column_that_starts_late_is_still_read(read):
    stamps = pd.date_range("2025-01-01", periods=1202, freq="h")
    rows = (f"{stamp};1;{'2,5' if n >= 1200 else ''}\n" for n, stamp in enumerate(stamps))
    assert values(read("time;a;b\n" + "".join(rows)))["b"] == [2.5, 2.5]


def test_two_columns_of_one_name_each_with_its_units(read):
    table = read(
        hourly("Time,Meter Id,Use,Units,Interval,Use,Units", "007,4,kwh,60min,1,Wh", "007,-,-,-,2,Wh")
    )
    assert [(c.name, c.unit, c.values.tolist()) for c in table.channels] == [
        ("Use", "kWh", [4]),
        ("Use (2)", "Wh", [1, 2]),
    ]


def test_a_long_table_is_split_by_its_shortest_names_and_not_by_status(read):
    rows = [
        f'"14/01/25 0{hour}:00","Plant/Bus 2.{name}","{name}","{hour}.5 {unit}",{status},\n'
        for hour, status in ((2, "Read"), (1, "Estimated"))
        for name, unit in (("Power", "kW"), ("Total", "kWh"))
    ]
    table = read("Date / Time,Path,Object,Object Value,Source,\n" + "".join(rows))
    assert [(c.name, c.unit, c.values.tolist()) for c in table.channels] == [
        ("Power", "kW", [1.5, 2.5]),
        ("Total", "kWh", [1.5, 2.5]),
    ]


def test_meters_that_cover_different_times_stay_apart(read):
    assert values(read(hourly("time,meter_id,kwh", "11,1", "11,2", "12,3"))) == {"11": [1, 2], "12": [3]}


def test_registers_that_take_turns_join_and_phases_add_up(read):
    registers = "From (date);From (time);Until (date);Until (time);Register;Volume;Unit\n" + "".join(
        f"13/01/2025;0{hour}:00;13/01/2025;0{hour + 1}:00;{way} {tariff};{hour},5;kWh\n"
        for hour, tariff in ((5, "Night"), (6, "Night"), (7, "Day"))
        for way in ("In", "Out")
    )
    table = read(registers, renames={"In *": "main"})
    assert values(table)["main"] == [5.5, 6.5, 7.5]
    assert times(table)[0] == "2025-01-13T05:00:00Z"

    both_ways = hourly("time,A+,A-,room 1.2,room 12", "1,2,3,4")
    chosen = values(read(both_ways, renames={"a+": "main", "ROOM_12": "air"}))
    assert (chosen["main"], chosen["air"]) == ([1], [4])

    phases = hourly("time,L1 (kW),L2 (W)", "1,500", "2,", "3,250")
    assert values(read(phases, renames={"L*": "main"})) == {"main": [1.5, 3.25]}


@pytest.mark.parametrize(
    ("headings", "first", "at_end"),
    [
        ([f"{hour}:00" for hour in range(1, 25)], "01", True),
        ([f"{hour % 24:02}:00" for hour in range(1, 25)], "01", True),
        ([f"HE{hour}" for hour in range(1, 25)], "01", True),
        ([f"{hour:02}:00-{hour + 1:02}:00" for hour in range(24)], "00", None),
    ],
)
def test_a_row_per_day(read, headings, first, at_end):
    rows = [
        f"1/{day}/2025,{channel},{unit}," + ",".join(str(24 * (day - 13) + n) for n in range(24))
        for day in (14, 13)
        for channel, unit in (("1", "kWh"), ("2", "kVAh"))
    ]
    table = read("\n".join([f"Date,Channel,Units,{','.join(headings)}", *rows]))
    assert [(c.name, c.unit, c.stamps_end) for c in table.channels] == [
        ("1", "kWh", at_end),
        ("2", "kVAh", at_end),
    ]
    assert values(table)["1"] == list(range(48))
    assert times(table)[0] == f"2025-01-13T{first}:00:00Z"


def test_repeated_rows_count_once_and_a_disagreement_is_reported(read):
    table = read(hourly("time,kw", 1, 2) + "\n" + hourly("time,kw", 1, 5, 3))
    assert values(table) == {"kw": [1, 5, 3]}
    assert table.faults.describe() == ['line 3, column "kw": line 6 has another value for its time']


def test_series_that_cannot_be_told_apart_stop_it(read):
    text = "time,which,kw\n" + "".join(f"2025-01-13 0{n // 2}:00,{n % 2},{n}\n" for n in range(20))
    with pytest.raises(FileError, match="--id-column"):
        read(text)
    assert values(read(text, id_columns=("which",)))["1"] == list(range(1, 20, 2))


def test_another_encoding_has_to_be_named(read):
    text = hourly("time,Küche", 1).encode("cp1252")
    with pytest.raises(FileError, match="--encoding cp1252"):
        read(text)
    assert values(read(text, encoding="cp1252")) == {"Küche": [1]}


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes on this export"])
    sheet = book.create_sheet("Data")
    for row in ([], [None, "Report"], [None, "Date", "Time", "Main kW"]):
        sheet.append(row)
    for hour in range(30):
        sheet.append([None, date(2025, 1, 2 + hour // 24), time(hour % 24), "broken" if hour == 1 else 1.234])
    book.save(tmp_path / "one.xlsx")

    table = read_path(tmp_path / "one.xlsx")
    assert values(table) == {"Main kW": [1.234] * 29}
    assert times(table)[-1] == "2025-01-03T05:00:00Z"
    assert table.faults.describe() == ['line 5, column "Main kW": "broken" is not a number']

    other = book.create_sheet("Gas")
    other.append(["time", "gas"])
    for hour in range(30):
        other.append([datetime.fromisoformat("2025-01-01T23:59:59.999") + timedelta(hours=hour), hour])
    book.save(tmp_path / "two.xlsx")
    with pytest.raises(FileError, match="--sheet with one of: Data, Gas"):
        read_path(tmp_path / "two.xlsx")
    assert times(read_path(tmp_path / "two.xlsx", sheet="Gas"))[0] == "2025-01-02T00:00:00Z"


@pytest.mark.parametrize("zone", ["Asia/Tokyo", None])
def test_parquet(tmp_path, zone):
    index = pd.date_range("2025-01-13 09:00", periods=1500, freq="h", tz=zone)
    numbers = np.random.default_rng(0).normal(size=1500)
    pd.DataFrame({"meter": "main", "value": numbers}, index).to_parquet(tmp_path / "history.parquet")
    table = read_path(tmp_path / "history.parquet", "Asia/Tokyo")
    assert values(table) == {"main": numbers.tolist()}
    assert times(table)[0] == "2025-01-13T00:00:00Z"


def test_files_past_the_limits_are_refused(tmp_path, monkeypatch):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(cells.MAX_BYTES + 1)
    with pytest.raises(FileError, match="over 2,000,000,000 bytes"):
        read_path(tmp_path / "huge.csv")

    book = openpyxl.Workbook()
    book.active["A1"], book.active["ZZ1000000"] = "time", "stray"
    book.save(tmp_path / "sparse.xlsx")
    with pytest.raises(FileError, match="reaches ZZ1000000"):
        read_path(tmp_path / "sparse.xlsx")

    monkeypatch.setattr(workbook, "MAX_WORKBOOK_BYTES", 100_000)
    with zipfile.ZipFile(tmp_path / "packed.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", " " * 200_000)
    with pytest.raises(FileError, match="unzipped, it is over"):
        read_path(tmp_path / "packed.xlsx")


@pytest.mark.parametrize("name", ["broken.xlsx", "broken.parquet", "broken.csv", "absent.csv"])
def test_a_file_that_is_not_what_its_name_says(tmp_path, name):
    if name != "absent.csv":
        (tmp_path / name).write_text("nothing of use")
    with pytest.raises(FileError, match=name):
        read_path(tmp_path / name)
