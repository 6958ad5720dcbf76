from loadvane.clock import HOUR, MINUTE, SECOND
from loadvane.pipeline.readiness import Readiness

NOON = 1000 * HOUR


def ready(readiness, sensor_closed, sensor_heard, now):
    closed = {"meter": NOON, "sensor": sensor_closed}
    return readiness.ready_until(["meter"], closed, {"meter": now, "sensor": sensor_heard}, now)["meter"]


def test_an_input_gets_a_few_minutes_grace_and_then_counts_as_missing():
    readiness = Readiness(HOUR)
    for minutes, expected in [(0, NOON - HOUR), (2, NOON - HOUR), (3, NOON), (4, NOON)]:
        assert ready(readiness, NOON - HOUR, NOON - 10 * MINUTE, NOON + minutes * MINUTE) == expected


def test_an_input_that_has_long_been_dead_is_not_waited_for():
    assert ready(Readiness(HOUR), NOON - 5 * HOUR, NOON - 5 * HOUR, NOON) == NOON


def test_an_input_whose_backlog_is_still_coming_is_waited_for():
    assert ready(Readiness(HOUR), NOON - 50 * HOUR, NOON - SECOND, NOON) == NOON - 50 * HOUR
