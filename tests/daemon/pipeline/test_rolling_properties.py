from itertools import accumulate
from unittest.mock import patch

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from loadvane.pipeline import rolling
from loadvane_models.series.flags import Flag
from tests.meters import Meters, every

# Each example makes sites of its own, so they can share a database.
shared_store = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])

waits = st.sampled_from([15, 15, 15, 15, 60, 60, 0.01, 1, 7, 30, 200, 700])
changes = st.sampled_from([1.1, 1.1, 1.1, 2.3, 0, 0, -0.2, -1.3, 9.7, 400.1, "reset", "zero", "wild", "gap"])


@st.composite
def troubled_readings(draw):
    events = draw(st.lists(st.tuples(waits, changes, st.integers(0, 7)), min_size=2, max_size=30))
    stamp = draw(st.sampled_from([Flag.NONE, Flag.ENDS_INTERVAL]))
    readings, time, count = [], 0, 500.0
    for wait, change, dice in events:
        time += wait
        count = 0.3 if change == "reset" else count if isinstance(change, str) else count + change
        value = {"zero": 0.0, "wild": 1e9, "gap": None}.get(change, count)
        readings.append((time, value, stamp | {6: Flag.RESTART, 7: Flag.QUEUED}.get(dice, Flag.NONE)))
    return readings


points = st.one_of(
    st.fixed_dictionaries(
        {"kind": st.sampled_from(["power", "energy", "sensor"]), "on_change": st.booleans()}
    ),
    st.fixed_dictionaries(
        {"kind": st.just("counter"), "on_change": st.booleans(), "wraps_at": st.sampled_from([None, 510])}
    ),
)


@shared_store
@given(troubled_readings(), points)
def test_a_step_is_final_when_it_closes_and_is_the_same_as_in_a_batch(db, readings, point):
    db.execute("DELETE FROM problems")  # their number is bounded
    batch, live = Meters(db, **point).add(readings), Meters(db, **point)
    for reading, following in zip(readings, [*readings[1:], None], strict=True):
        live.add([reading])
        if following:
            live.roll(clock=following[0] - 0.001)
        assert live.closed().tolist() == batch.rows(until=live.rolled[live.id()].closed_until).tolist()
    assert live.rolled[live.id()] == batch.rolled[batch.id()]
    assert live.rows().tolist() == batch.rows().tolist()
    assert live.problems() == batch.problems()


@settings(shared_store, max_examples=40)
@given(troubled_readings(), points)
def test_leaving_the_running_step_for_later_changes_no_closed_step_and_delays_none(db, readings, point):
    eager, patient = (Meters(db, **point).add(every(5, range(460, 500), start=-200)) for _ in range(2))
    for time, *rest in readings:
        for meter in (eager, patient):
            meter.store([(time / 3, *rest)])
        eager.roll()
        for meter in (eager, patient):
            meter.roll(clock=time / 3)
        assert patient.closed().tolist() == eager.closed().tolist()
        assert patient.rolled[patient.id()].offline_since == eager.rolled[eager.id()].offline_since


@pytest.mark.parametrize("kind", ["power", "counter", "energy"])
def test_readings_within_a_step_cause_no_write_until_it_ends(db, kind):
    meter, writes = Meters(db, kind=kind).add(every(1, range(880, 1062), start=-120)), {}
    for minute in range(62, 125):
        meter.store([(minute, 1000 + minute)])
        before = db.total_changes
        meter.roll(clock=minute)
        writes[minute] = db.total_changes - before

    assert [minute for minute, count in writes.items() if count] == [120]
    assert meter.closed_until() == 120


@shared_store
@given(troubled_readings(), points, st.randoms(use_true_random=False))
def test_order_repeats_and_page_size_make_no_difference(db, readings, point, random):
    batch, jumbled = Meters(db, **point).add(readings), Meters(db, **point)
    arrivals = readings + random.choices(readings, k=3)
    random.shuffle(arrivals)
    with patch.object(rolling, "PAGE", 4):
        for first in range(0, len(arrivals), 4):
            jumbled.add(arrivals[first : first + 4])
    assert jumbled.rows().tolist() == batch.rows().tolist()


@shared_store
@given(
    st.lists(st.lists(st.floats(1, 2.5), min_size=6, max_size=12), min_size=1, max_size=4),
    st.sampled_from([5, 15, 60]),
    st.randoms(use_true_random=False),
)
def test_energy_is_conserved_under_resets_repeats_and_reordering(db, runs, minutes, random):
    readings = every(minutes, [0.0, *(count for gains in runs for count in accumulate(gains))])
    arrivals = readings + random.choices(readings, k=5)
    random.shuffle(arrivals)
    meter = Meters(db, kind="counter")
    for first in range(0, len(arrivals), 7):
        meter.add(arrivals[first : first + 7])
    steps = meter.complete(readings[-1][0]).rows()
    assert steps["value"].sum() == pytest.approx(sum(map(sum, runs)))
    assert steps["value"].min() >= 0


@shared_store
@given(troubled_readings(), st.booleans())
def test_energy_amounts_are_conserved_whatever_their_timing(db, readings, on_change):
    readings = [*readings, (readings[-1][0] + 15, 0.0, readings[-1][2] & Flag.ENDS_INTERVAL)]
    meter = Meters(db, kind="energy", on_change=on_change).add(readings).complete(readings[-1][0] + 1000)
    assert meter.rows()["value"].sum() == pytest.approx(sum(value or 0 for _, value, _ in readings), abs=1e-3)


@shared_store
@given(
    st.lists(st.floats(0, 1e3), min_size=12, max_size=60),
    st.sampled_from([5, 15, 30, 60]),
    st.sampled_from(["power", "energy", "sensor"]),
    st.sets(st.sampled_from([4, 13, 14, 15, 40])),
)
def test_a_file_and_live_readings_give_the_same_steps(db, values, minutes, kind, missing):
    readings = [reading for n, reading in enumerate(every(minutes, values)) if n not in missing]
    from_file = Meters(db, kind=kind).add(readings, span=minutes)
    assert Meters(db, kind=kind).add(readings).closed().tolist() == from_file.closed().tolist()
