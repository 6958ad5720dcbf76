from itertools import accumulate

import pytest
from structlog.testing import capture_logs

from loadvane_models.series.flags import Flag
from loadvane_models.series.rules import Oddity
from tests.meters import Meters, every


@pytest.fixture(params=["at once", "one at a time"])
def counter(request, db):
    def feed(readings, step="15min", **point):
        meter = Meters(db, step, kind="counter", **point)
        readings = readings if isinstance(readings[0], tuple) else every(15, readings)
        for batch in [readings] if request.param == "at once" else [[reading] for reading in readings]:
            meter.add(batch)
        return meter

    return feed


def test_zero_blip(counter):
    meter = counter([300.0, 0, 300.1]).complete(30)
    assert meter.values() == pytest.approx([0.05, 0.05])
    assert meter.problems() == {Oddity.ZERO_BLIP: 1}


def test_step_back(counter):
    meter = counter([500.00, 499.98, 500.30]).complete(30)
    assert meter.values() == pytest.approx([0, 0.30])
    assert meter.problems() == {Oddity.STEP_BACK: 1}


@pytest.mark.parametrize("multiplier", [1, 0.001, -2])
def test_wrap(counter, multiplier):
    counts = [multiplier * count for count in (65400, 65500, 64, 164)]
    meter = counter(counts, wraps_at=65536, multiplier=multiplier)
    assert meter.values() == pytest.approx([100 * multiplier] * 3)
    assert meter.problems() == {}


def test_reset(counter):
    with capture_logs() as logs:
        meter = counter([812.0, 812.5, 0.2, 0.7, 1.2])
        meter.add([(-15, 811.5)])  # a late reading has the reset gone over again
    assert meter.values() == pytest.approx([0.5, 0.5, 0.2, 0.5, 0.5])
    assert meter.problems() == {Oddity.RESET: 1}
    assert [line["event"] for line in logs] == [Oddity.RESET]


def test_jump(counter):
    meter = counter([40.0, 40.5, 900041.0, 41.5, 42.0], "1h")
    assert meter.judged() == [2.0]
    assert meter.problems() == {Oddity.WILD_VALUE: 1}


def test_catch_up(counter):
    meter = counter([(0, 100), (360, 160)], "1h").complete(360)
    assert meter.values() == pytest.approx([10] * 6)
    assert meter.judged() == [None] * 6


def test_untimed_backlog(counter):
    backlog = [(120 + n / 600, 104 + n, Flag.QUEUED) for n in range(1, 5)]
    meter = counter([*every(15, range(100, 105)), *backlog, *every(15, range(109, 117), 135)], "1h")
    assert meter.values() == pytest.approx([4, 4, 4, 4])
    assert meter.judged() == [4, None, None, 4]


@pytest.mark.parametrize(
    "glitch", [[0, 0, 0], [9e5, 9e5], [1e36, 2e36], [17, 3], [-5], [0, 4e9], [None, None]], ids=str
)
def test_a_run_of_glitches_adds_nothing(counter, glitch):
    counts = list(range(500, 513))
    counts[5 : 5 + len(glitch)] = glitch
    assert counter(counts).values() == pytest.approx([1] * 12)


@pytest.mark.parametrize(
    "stray", [[0] * 60, [7e6, 7e6 + 1, 7e6 + 2], [90, 91, 92]], ids=["zero", "high", "low"]
)
def test_a_glitch_that_passed_for_another_meter_is_not_counted_twice(counter, stray):
    counts = list(range(500, 580))
    counts[5 : 5 + len(stray)] = stray
    meter = counter(counts)
    assert sum(meter.values()) == pytest.approx(79)
    assert max(filter(None, meter.judged())) == 1


@pytest.mark.parametrize("new_count", [70_000, 200])
def test_another_meter_leaves_a_gap_for_the_changeover(counter, new_count):
    meter = counter([500, 501, 502, new_count, new_count + 1, new_count + 2])
    assert meter.judged() == [1, 1, None, 1, 1]
    assert meter.problems() == {Oddity.REPLACED: 1}


def test_a_first_reading_of_zero_does_not_turn_the_whole_count_into_load(counter):
    assert counter([0, 30_000, 30_001, 30_002]).judged() == [None, 1, 1]


def test_a_wrapping_counter_can_also_be_reset_or_blip(counter):
    assert counter([40000, 40100, 40200, 50, 150, 250], wraps_at=65536).values() == [100, 100, 50, 100, 100]
    assert counter([65200, 65300, 65400, 0, 65500, 64], wraps_at=65536).values() == [100, 100, 50, 50, 100]


@pytest.mark.parametrize(
    "gains", [[1, 1, 1, 20, 1, 1], [1, 1, 1, 200, 200, 200], [1, 1, 0, 0, 0, 0, 0, 1, 1]]
)
def test_real_changes_of_load_are_judged(counter, gains):
    meter = counter(list(accumulate(gains, initial=100)))
    assert meter.judged() == gains
    assert meter.problems() == {}


def test_a_frozen_counter_that_catches_up_is_spread_over_the_freeze(counter):
    meter = counter(every(60, [100, 110, 120, 120, 120, 120, 120, 120, 180, 190]), "1h")
    assert meter.values() == pytest.approx([10] * 9)
    assert meter.judged() == [10, 10, *[None] * 6, 10]
    assert meter.problems() == {Oddity.CATCH_UP: 1}


def test_a_long_freeze_shows_as_zero_and_its_catch_up_is_kept_but_not_judged(counter):
    meter = counter(every(60, [100, 110, *[120] * 200, 2120, 2130]), "1h")
    assert sum(meter.values()) == pytest.approx(2030)
    assert meter.judged() == [10, 10, *[0] * 199, None, 10]


def test_a_counter_that_is_known_to_idle_is_not_waited_for(counter):
    meter = counter(every(60, [100, 110, 120, 120, 120, 130, 130]), "1h")
    assert meter.judged() == [10, 10, 0, 0, 10, 0]


def test_a_counter_that_starts_from_zero_each_day_loses_nothing(counter):
    day = [0] * 7 + list(range(2, 26, 2)) + [24] * 5
    assert sum(counter(every(60, day * 3), "1h").values()) == pytest.approx(72)


def test_a_net_meter_is_recognised_by_running_backwards(counter):
    gains = [2, 2, 2, -1, -2, -3, -3, -2, 1, 2, -1, 2]
    meter = counter(list(accumulate(gains, initial=5000)))
    assert sum(meter.values()) == pytest.approx(sum(gains))
    assert meter.judged()[-5:] == gains[-5:]
    assert Oddity.RUNS_BACKWARDS in meter.problems()


def test_a_report_on_change_counter_is_zero_between_reports(counter):
    meter = counter([(0, 100), (10, 101), (20, 102), (200, 103)], "1h", on_change=True)
    meter.roll(clock=310)
    assert meter.judged() == [2, 0, 0, 1, 0]


def test_a_report_on_change_counter_is_not_zero_while_offline(counter):
    meter = counter([(0, 100), (10, 101), (20, 102), (120, None)], "1h", on_change=True)
    meter.roll(clock=230)
    assert meter.closed_until() == 120
    meter.add([(240, 108)]).roll(clock=300)
    assert meter.values() == pytest.approx([2, 0, 3, 3, 0])
    assert meter.judged() == [2, 0, None, None, 0]


def test_a_corrected_count_is_gone_on_from_without_a_finding(counter):
    meter = counter([*every(15, [100, 101, 102]), (30.001, 104, Flag.RESTART), (45, 105), (60, 106)], "1h")
    assert meter.judged() == pytest.approx([4], rel=1e-3)
    assert meter.problems() == {}
