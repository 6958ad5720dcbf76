import json
from datetime import UTC, datetime, timedelta
from math import isfinite

import pytest
from hypothesis import given
from hypothesis import strategies as st
from influxdb_client import Point as InfluxPoint

from loadvane.clock import DAY, HOUR, MINUTE, millis
from loadvane.errors import SettingsError
from loadvane.ingest.decoder import MAX_PAYLOAD
from loadvane.ingest.formats.line import read_lines
from loadvane.ingest.formats.text import MAX_NESTING
from loadvane.ingest.refusal import Reason
from tests.daemon.ingest.rig import NOW, Bench, settings_of

SENSOR = {"kind": "sensor", "unit": ""}
TIMED = {"value": "kw", "time": "ts"}
FINITE = st.floats(allow_nan=False, allow_infinity=False)


def bench_for(name="p", **point):
    return Bench(settings_of({name: {"topic": "t"} | point}))


@pytest.mark.parametrize(
    ("point", "payload", "value"),
    [
        ({}, " -1.5e2\r\n", -150),
        ({}, b"\xef\xbb\xbf7\0", 7),
        ({}, "1500 W", 1.5),
        ({}, "2kw", 2),
        ({"multiplier": 40}, "500 W", 20),
        ({"decimal_comma": True}, "41,5 kW", 41.5),
        ({"decimal_comma": True, "value": "kw"}, '{"kw": 1.5}', 1.5),
        ({"states": {"Off": 0}}, "OFF", 0),
        ({"gaps": [-999], "value": "kw"}, '{"kw": -999.0}', None),
        ({"value": "kw"}, '{"kw": null}', None),
        ({"value": "kw"}, '{"kw": "0.415", "pf": NaN}', 0.415),
        ({"value": "$.a.b[1].c"}, '{"a": {"b": [0, {"c": 3}]}}', 3),
        ({"value": '["a.b"].0'}, '{"a.b": [4]}', 4),
        ({"value": "[-1]"}, "[1, 2]", 2),
        ({"value": "v", "unit_from": "u"}, '{"v": 2, "u": "MW"}', 2000),
        ({"value": "v", "quality": "q"}, '{"v": 2, "q": 192}', 2),
        ({"value": "v", "quality": "q"}, '{"v": 2, "q": "Bad"}', None),
        ({"value": "m[*].v", "where": {"m[*].id": 2}}, '{"m": [{"id": 1, "v": 5}, {"id": 2, "v": 6}]}', 6),
        (SENSOR | {"unit": "°C"}, "212 °F", 100),
        (SENSOR | {"value": "on"}, '{"on": true}', 1),
    ],
)
def test_values_as_devices_write_them(point, payload, value):
    assert bench_for(**point).send("t", payload) == [("p", None, pytest.approx(value))]


@pytest.mark.parametrize(
    ("point", "payload", "reason"),
    [
        *(
            ({}, text, Reason.NOT_A_NUMBER)
            for text in ("inf", "1e999", "1,234", "1_0", "1.2.3", "off", "[1]")
        ),
        ({}, "2026-01-01", Reason.NOT_A_NUMBER),
        ({}, "5 kWh", Reason.WRONG_UNIT),
        (SENSOR, "404 Not Found", Reason.WRONG_UNIT),
        ({"value": "kw"}, '{"kw": NaN}', Reason.NOT_A_NUMBER),
        ({"value": "kw"}, '{"kw": true}', Reason.NOT_A_NUMBER),
        ({"value": "kw"}, '{"kw": 1' + "0" * 400 + "}", Reason.NOT_A_NUMBER),
        ({"value": "kw"}, '{"kw":', Reason.UNREADABLE),
        ({"value": "kw"}, '{"kW": 1}', Reason.NO_VALUE),
        ({"value": "kw[0]"}, '{"kw": "12"}', Reason.NO_VALUE),
        ({"value": "kw"}, "[" * (MAX_NESTING + 2), Reason.TOO_LARGE),
        ({}, "1" + " " * MAX_PAYLOAD, Reason.TOO_LARGE),
        (TIMED, '{"kw": 1}', Reason.BAD_TIME),
        (TIMED, '{"kw": 1, "ts": null}', Reason.BAD_TIME),
        (TIMED, '{"kw": 1, "ts": "01/02/2025 10:00"}', Reason.BAD_TIME),
        (TIMED, '{"kw": 1, "ts": "1970-01-01T00:00:09"}', Reason.UNSET_CLOCK),
        (TIMED, '{"kw": 1, "ts": 1e300}', Reason.FUTURE),
        (TIMED | {"time_format": "%Y-%m-%d %Z"}, '{"kw": 1, "ts": "2025-01-01 EST"}', Reason.BAD_TIME),
    ],
    ids=lambda each: str(each)[:30],
)
def test_what_is_no_reading_is_refused_with_its_reason(point, payload, reason):
    bench = bench_for(**point)
    assert (bench.send("t", payload), bench.reasons) == ([], [reason])


def test_nesting_up_to_the_limit_is_read():
    payload = '{"kw": 1, "x": ' + "[" * (MAX_NESTING - 1) + "]" * (MAX_NESTING - 1) + "}"
    assert bench_for(value="kw").send("t", payload) == [("p", None, 1)]


@pytest.mark.parametrize(
    ("point", "stated"),
    [
        ({}, "2026-01-01T10:00:00Z"),
        ({}, "2026-01-01 05:00:00.000000000-05:00"),
        ({}, "2026-01-01T11:00:00"),
        ({"time_zone": "UTC"}, "2026-01-01T10:00"),
        ({"time_format": "%d.%m.%Y %H:%M"}, "01.01.2026 11:00"),
        ({"time_format": "%Y%m%d%H%M%S"}, 20260101110000),
        ({"time_format": "%d/%m/%y %H:%M %Z"}, "01/01/26 10:00 UTC"),
    ],
)
def test_times_as_devices_write_them(point, stated):
    assert bench_for(**TIMED, **point).send("t", json.dumps({"kw": 1, "ts": stated})) == [("p", NOW, 1)]


@given(
    st.integers(10**9, NOW // 1000), st.sampled_from([1, 10**3, 10**6, 10**9]), st.sampled_from([int, str])
)
def test_epoch_time_in_any_unit(seconds, per_second, spell):
    payload = json.dumps({"kw": 1, "ts": spell(seconds * per_second)})
    assert bench_for(**TIMED).send("t", payload) == [("p", seconds * 1000, 1)]


@pytest.mark.parametrize("delay", [0, 30 * DAY])
def test_the_hour_that_repeats_in_autumn_keeps_its_order(delay):
    bench, start = bench_for(**TIMED), millis(datetime(2025, 10, 25, 23, 30, tzinfo=UTC))
    for i, clock in enumerate(["01:30", "02:00", "02:30", "02:00", "02:30", "03:00"]):
        time, payload = start + i * 30 * MINUTE, json.dumps({"kw": 1, "ts": f"2025-10-26T{clock}"})
        assert bench.send("t", payload, now=time + delay) == [("p", time, 1)]


def test_a_bad_value_costs_the_others_in_its_message_nothing():
    bench = Bench(settings_of({name: {"topic": "t", "value": name} for name in "abc"}))
    assert bench.send("t", '{"a": 1, "b": "ERR", "c": 3}') == [("a", None, 1), ("c", None, 3)]
    assert [str(refusal) for refusal in bench.refusals] == ["not a number: b: 'ERR'"]


def test_templates_take_names_from_topics_and_keys():
    bench = bench_for("{floor}_{room}", topic="f{floor}/#", value="kw.{room}", unit_from="units.{room}")
    payload = '{"kw": {"hall": 1, "lab": 2}, "units": {"lab": "MW"}}'
    assert bench.send("f2/x/y", payload) == [("2_hall", None, 1), ("2_lab", None, 2000)]
    assert bench.send("g2/x", payload) == []


def test_a_template_makes_a_bounded_number_of_points_across_restarts():
    settings = settings_of({"{id}_kw": {"topic": "t/{id}", "max_points": 2}})
    bench = Bench(settings, stored_names={"hq": ["a_kw", "other"]})
    sent = [("t/junk", "?"), ("t/b", "1"), ("t/c", "1"), ("t/a", "1")]
    assert [name for message in sent for name, _, _ in bench.send(*message)] == ["b_kw", "a_kw"]
    assert bench.reasons == [Reason.NOT_A_NUMBER, Reason.NO_POINT]


def test_an_entry_of_its_own_overrides_a_template():
    points = {"{id}_kw": {"topic": "t/{id}"}, "a_kw": {"multiplier": 10}, "b_kw": {"topic": "t/b"}}
    bench = Bench(settings_of(points | {"{id}_peak_kw": {"topic": "peak/{id}"}}))
    assert bench.send("t/a", "1") + bench.send("t/b", "1") == [("a_kw", None, 10), ("b_kw", None, 1)]
    assert (bench.send("peak/a", "1"), bench.reasons) == ([], [Reason.NO_POINT])


def test_two_topics_that_feed_one_point_are_reported():
    bench = bench_for(topic="t/+")
    assert len(bench.send("t/a", "1") + bench.send("t/a", "1") + bench.send("t/b", "2")) == 3
    assert bench.reasons == [Reason.SEVERAL_TOPICS]


@pytest.mark.parametrize(
    ("name", "point", "advice"),
    [
        ("p", {"topic": "a/#/b"}, "whole last level"),
        ("p", {"topic": "loadvane/x"}, "mqtt.prefix"),
        ("p", {"topic": "t/{id}"}, "in the point's name"),
        ("{id}", {}, "in topic, value or where"),
        ("p", {"value": "a..b"}, "should be a path"),
        ("p", {"value": "kw", "time": "rows[*].ts"}, "where the path of the value has one"),
        ("p", {"time": "ts"}, "time needs value"),
        ("p", TIMED | {"time_format": "%H:%M"}, "whole date"),
        ("p", {"format": "senml"}, "need value"),
        ("p", {"topic": "spBv1.0/g/NBIRTH/n", "value": "x"}, "NDATA"),
    ],
)
def test_wrong_sources_are_explained(name, point, advice):
    with pytest.raises(SettingsError, match=advice):
        bench_for(name, **point)


def test_senml_base_fields_carry_forward():
    bench = bench_for("{meter}", format="senml", value="{meter}/power")
    pack = [
        {"bn": "a/", "bt": NOW / 1000, "bu": "W", "bv": 1000, "n": "power", "v": 500},
        {"n": "power", "t": -60, "v": 0},
        {"n": "label", "vs": "hall"},
        {"bn": "b/", "bt": 0, "bv": 0, "n": "power", "u": "kW", "t": -5, "v": 2},
    ]
    expected = [("a", NOW, 1.5), ("a", NOW - MINUTE, 1), ("b", NOW - 5000, 2)]
    assert bench.send("t", json.dumps(pack)) == expected
    assert bench.send("t", json.dumps(pack), is_fresh=False)[-1] == ("b", None, 2)


def test_a_udmi_point_is_a_gap_while_its_state_shows_an_error():
    bench = bench_for(topic="devices/M1/events/pointset", format="udmi", value="kw")

    def tell(suffix, hour, body):
        stamp = (datetime(2026, 1, 1, tzinfo=UTC) + timedelta(hours=hour)).isoformat()
        found = bench.send(f"devices/M1/{suffix}", json.dumps({"timestamp": stamp} | body))
        return [(10 + (time - NOW) // HOUR, value) for _, time, value in found]

    event = {"points": {"kw": {"present_value": 41.5}}}
    assert tell("events/pointset", 1, event) == [(1, 41.5)]
    assert tell("state", 2, {"pointset": {"points": {"kw": {"status": {"level": 500}}}}}) == [(2, None)]
    assert tell("events/pointset", 3, event) == [(3, None)]
    assert tell("state", 4, {"pointset": {"points": {"kw": {}}}}) == []
    assert tell("events/pointset", 5, event) == [(5, 41.5)]


def test_a_bad_line_costs_the_other_lines_nothing():
    bench = bench_for(format="line", value="kw")
    found = bench.send("t", f'# note\nm kw=1i {NOW}\nnonsense\r\nm note="a kw=9,",kw=2\n')
    assert (found, bench.reasons) == ([("p", NOW, 1), ("p", None, 2)], [Reason.UNREADABLE])


WORD = st.text('ab é,="', min_size=1, max_size=6).map(lambda text: f"x{text}x")


@given(WORD, st.dictionaries(WORD, WORD, max_size=3), st.dictionaries(WORD, FINITE | WORD, min_size=1))
def test_lines_read_back_as_influxdbs_own_client_writes_them(measurement, tags, fields):
    line = InfluxPoint.from_dict({"measurement": measurement, "tags": tags, "fields": fields, "time": NOW})
    (row,) = read_lines(line.to_line_protocol().encode(), pytest.fail)
    assert (row["tags"], int(row["time"])) == (tags | {"measurement": measurement}, NOW)
    assert {key: type(fields[key])(text) for key, text in row["fields"].items()} == fields


@given(FINITE)
def test_a_number_is_the_same_bare_in_json_or_as_a_string(number):
    bare, in_json = bench_for(), bench_for(value="kw")
    found = bare.send("t", repr(number)) + in_json.send("t", json.dumps({"kw": number}))
    assert found + in_json.send("t", json.dumps({"kw": repr(number)})) == [("p", None, number)] * 3


KEYS = st.sampled_from(["kw", "ts", "q", "u", "v", "n", "t", "bt", "points", "present_value", "timestamp"])
LEAVES = st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=8) | st.just(NOW)
TREES = st.recursive(
    LEAVES, lambda tree: st.lists(tree, max_size=3) | st.dictionaries(KEYS, tree), max_leaves=9
)
EVERY_FORMAT = {
    "bare": {"topic": "#", "availability": "#"},
    "timed": TIMED | {"topic": "#", "quality": "q", "unit_from": "u"},
    "j{key}": {"topic": "#", "value": "*.{key}"},
    "l{key}": {"topic": "#", "format": "line", "value": "{key}"},
    "s{key}": {"topic": "#", "format": "senml", "value": "{key}"},
    "u{key}": {"topic": "d/events/pointset", "format": "udmi", "value": "{key}"},
    "p{key}": {"topic": "spBv1.0/g/NDATA/n", "value": "{key}"},
}


@given(st.binary() | TREES.map(json.dumps) | st.dictionaries(KEYS, LEAVES).map(lambda row: json.dumps([row])))
def test_any_payload_gives_finite_readings_or_a_refusal(payload):
    bench = Bench(settings_of(EVERY_FORMAT))
    for topic in ("d/events/pointset", "d/state", "spBv1.0/g/NBIRTH/n", "spBv1.0/g/NDEATH/n"):
        for _, time, value in bench.send(topic, payload):
            assert value is None or isfinite(value)
            assert time is None or 0 < time < NOW + HOUR
