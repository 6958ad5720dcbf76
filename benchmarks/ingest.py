"""From Mosquitto to InfluxDB: `loadvane run` beside the usual script, on the same messages.

Run it from the repository's root: python -m benchmarks.ingest
"""

import time
from collections.abc import Iterator

import psutil

from benchmarks.ingest_rig import (
    DEFAULTS,
    Load,
    Result,
    last_hour,
    loadvane,
    measure,
    script,
    wait_until_idle,
)
from benchmarks.rows import Row, Target, print_rows
from loadvane.clock import HOUR, MINUTE, SECOND, now

ROUTED_MESSAGES = 200_000
ROUND_AT_SECOND = 30  # of each minute, when the daemon goes over all its points
ROUTING_SECONDS = 35


def rows() -> Iterator[Row]:
    for width, target, small, large in (
        (20, 2, (5, 2 * SECOND), (30, 5 * SECOND)),
        (1, 1.2, (10, SECOND), (200, 5 * SECOND)),
    ):
        load = last_hour(small[0], width, small[1])
        unlimited = measure(script, load)
        yield _by_cpu(load, unlimited, Target(at_least=target))
        yield _through_defaults(load, unlimited)
        load = last_hour(large[0], width, large[1])
        yield _by_cpu(load, measure(script, load), Target(at_least=target))
    # At this pace the hourly steps, which the script does not make, are most of loadvane's work.
    load = last_hour(50, 20, MINUTE)
    yield _by_cpu(load, measure(script, load), None)
    yield _routing()


def _by_cpu(load: Load, theirs: Result, target: Target | None) -> Row:
    ours = measure(loadvane, load)
    return Row(
        f"MQTT to InfluxDB, {_shape(load)}, {load.points} points every {load.times.step // SECOND} s",
        f"{ours.per_cpu_second:,.0f} readings a CPU-second",
        f"the usual script: {theirs.per_cpu_second:,.0f}",
        ours.per_cpu_second / theirs.per_cpu_second,
        target,
    )


def _through_defaults(load: Load, unlimited: Result) -> Row:
    """The script is credited with its rate on an unlimited queue, if that is better. We may drop nothing."""
    ours, theirs = (measure(each, load, DEFAULTS, is_burst=True) for each in (loadvane, script))
    their_rate = max(theirs.per_second, unlimited.per_second)
    return Row(
        f"Mosquitto's defaults, {_shape(load)}, a burst of {(ours.readings + ours.dropped) // load.width:,}",
        f"{ours.per_second:,.0f} readings a second, {ours.dropped:,} dropped",
        f"the usual script: {their_rate:,.0f} at best, {theirs.dropped:,} dropped",
        0 if ours.dropped else ours.per_second / their_rate,
        Target(at_least=1),
    )


def _routing() -> Row:
    """No step closes meanwhile. That costs by the point and the hour, whatever the number of messages."""
    results = []
    for points in (10, 10_000):
        start = now() // HOUR * HOUR
        load = Load(points, 1, range(start, start + MINUTE, MINUTE * points // ROUTED_MESSAGES))
        results.append(measure(loadvane, load, when_ready=_between_rounds))
    few, many = results
    return Row(
        "Routing, storing and forwarding with 10,000 points",
        f"{many.per_cpu_second:,.0f} readings a CPU-second",
        f"itself with 10: {few.per_cpu_second:,.0f}",
        many.per_cpu_second / few.per_cpu_second,
        Target(at_least=0.8),
    )


def _between_rounds(daemon: psutil.Process) -> None:
    """A run of some seconds would otherwise bear a whole minute's housekeeping, or none, by chance."""
    if (until_round := (ROUND_AT_SECOND - time.time()) % 60) < ROUTING_SECONDS:
        time.sleep(until_round)
        wait_until_idle(daemon)


def _shape(load: Load) -> str:
    return "one value a message" if load.width == 1 else f"{load.width} values a message"


if __name__ == "__main__":
    print_rows(rows())
