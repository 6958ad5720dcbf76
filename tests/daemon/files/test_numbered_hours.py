"""Days of 23 and 25 hours, in files that number their hours."""

import pandas as pd
import pytest

SPRING, AUTUMN = "2025-03-30", "2025-10-26"


def around(day, numbers, usual=range(1, 25)):
    date = pd.Timestamp(day)
    return {date - pd.Timedelta("1D"): usual, date: numbers, date + pd.Timedelta("1D"): usual}


def in_rows(days):
    cells = [f"{day:%F},{number}" for day, numbers in days.items() for number in numbers]
    return ["Date,Hour,kWh", *(f"{cell},{load}" for load, cell in enumerate(cells, 1))]


def in_columns(days, count, filler=""):
    loads, lines = iter(range(1, 1000)), []
    for day, numbers in days.items():
        own = {number: str(next(loads)) for number in numbers}
        lines.append(",".join([f"{day:%F}", *(own.get(number, filler) for number in range(1, count + 1))]))
    return ["Date," + ",".join(f"H{number}" for number in range(1, count + 1)), *lines]


def assert_runs_on(table, days, zone="Europe/Madrid", step="1h"):
    (channel,) = table.channels
    count = sum(map(len, days.values()))
    edges = pd.date_range(min(days), periods=count + 1, freq=step, tz=zone).as_unit("ms").asi8.tolist()
    assert channel.times.tolist() == (edges[1:] if channel.stamps_end else edges[:-1])
    assert channel.values.tolist() == list(range(1, count + 1))
    assert not table.faults.count


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize(("day", "hours"), [(SPRING, 23), (AUTUMN, 25)])
def test_hours_that_are_counted_from_midnight_run_on(read, day, hours, first, direction):
    days = around(day, range(first, first + hours), range(first, first + 24))
    header, *lines = in_rows(days)
    assert_runs_on(read("\n".join([header, *lines[::direction]]), "Europe/Madrid"), days)


@pytest.mark.parametrize(("day", "hours"), [(SPRING, 23), (AUTUMN, 25)])
def test_a_file_of_that_one_day(read, day, hours):
    days = {pd.Timestamp(day): range(1, hours + 1)}
    assert_runs_on(read("\n".join(in_rows(days)), "Europe/Madrid"), days)


@pytest.mark.parametrize("filler", ["", "0"])
@pytest.mark.parametrize(
    ("day", "numbers", "count"),
    [
        (SPRING, range(1, 24), 24),
        (SPRING, range(1, 24), 25),
        (SPRING, [1, 2, *range(4, 25)], 24),
        (SPRING, [1, 2, *range(4, 25)], 25),
        (AUTUMN, range(1, 26), 25),
    ],
)
def test_a_column_for_each_hour(read, day, numbers, count, filler):
    days = around(day, numbers)
    header, *lines = in_columns(days, count, filler)
    assert_runs_on(read("\n".join([header, *reversed(lines)]), "Europe/Madrid"), days)


def test_a_short_day_of_half_hours_without_spare_columns(read):
    days = around(SPRING, range(1, 47), range(1, 49))
    assert_runs_on(read("\n".join(in_columns(days, 48)), "Europe/Madrid"), days, step="30min")


@pytest.mark.parametrize("night", [[1, 2, 25], [1, 2, "2X"], [1, "2A", "2B"], [1.0, 2.0, 2.0]])
def test_the_hour_that_comes_twice_may_have_a_name_of_its_own(read, night):
    days = around("2025-11-02", [*night, *range(3, 25)])
    assert_runs_on(read("\n".join(in_rows(days)), "America/Chicago"), days, "America/Chicago")


def test_where_spring_skips_a_number_hour_25_is_the_one_that_comes_twice(read):
    spring, autumn = pd.Timestamp("2025-03-09"), pd.Timestamp("2025-11-02")
    lines = in_rows({spring: [1, 2, *range(4, 25)], autumn: range(1, 26)})
    (channel,) = read("\n".join(lines), "America/Chicago").channels
    assert (channel.values[23:] - 23).tolist() == [1, 2, 25, *range(3, 25)]


@pytest.mark.parametrize(("day", "hours", "line"), [(SPRING, 24, 27), ("2025-06-10", 25, 50)])
def test_an_hour_that_the_day_does_not_have_is_reported(read, day, hours, line):
    table = read("\n".join(in_rows(around(day, range(1, hours + 1)))), "Europe/Madrid")
    (fault,) = table.faults.describe()
    assert fault.startswith(f"line {line},")
    assert "--file-timezone" in fault
    assert len(table.channels[0].times) == 48 + hours - 1


def test_periods_on_a_day_whose_midnight_is_skipped(read):
    days = around("2025-09-07", range(1, 47), range(1, 49))
    text = "\n".join(in_rows(days)).replace("Hour", "Period")
    assert_runs_on(read(text, "America/Santiago"), days, "America/Santiago", "30min")


def test_columns_of_clock_times_with_an_empty_cell_for_the_skipped_hour(read):
    days = around(SPRING, [1, 2, *range(4, 25)])
    header = ",".join(["Date", *(f"{hour:02}:00" for hour in range(1, 25))])
    assert_runs_on(read("\n".join([header, *in_columns(days, 24)[1:]]), "Europe/Madrid"), days)
