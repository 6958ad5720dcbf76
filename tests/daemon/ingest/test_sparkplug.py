from itertools import count

import pytest

from loadvane.clock import HOUR, now
from loadvane.ingest.formats.sparkplug_schema import payload_class
from loadvane.ingest.refusal import Reason
from tests.daemon.ingest.rig import (
    NOW,
    Bench,
    problems,
    publish,
    publisher,
    running,
    settings_of,
    sparkplug,
    wait_for_readings,
)
from tests.servers import wait_for

POINTS = {"{device}_kw": {"topic": "spBv1.0/g/DDATA/n/{device}", "value": "Meter/kW"}}
KW = {"name": b"Meter/kW", "alias": 7, "datatype": 9, "float_value": 41.3}


def session(number):
    return sparkplug({"name": b"bdSeq", "long_value": number})


@pytest.fixture
def bench():
    bench = Bench(settings_of(POINTS))
    bench.send("spBv1.0/g/NBIRTH/n", session(3))
    assert bench.send("spBv1.0/g/DBIRTH/n/a", sparkplug(KW)) == [("a_kw", NOW, 41.3)]
    return bench


def test_bytes_laid_out_by_the_specification(bench):
    # Metric {2 alias: 7, 3 timestamp: NOW, 12 float: 41.5}, then Payload {3 seq: 4}.
    payload = bytes.fromhex("120e 1007 1880f2ffc7b733 6500002642 1804")
    assert bench.send("spBv1.0/g/DDATA/n/a", payload) == [("a_kw", NOW, 41.5)]


@pytest.mark.parametrize(
    ("metric", "time", "value"),
    [
        ({"datatype": 2, "int_value": 2**16 - 5}, NOW, -5),
        ({"datatype": 3, "int_value": 2**32 - 5}, NOW, -5),
        ({"datatype": 4, "long_value": 2**64 - 5}, NOW, -5),
        ({"datatype": 7, "int_value": 2**32 - 5}, NOW, 2**32 - 5),
        ({"float_value": 0}, NOW, 0),
        ({"double_value": 2, "is_historical": True, "timestamp": NOW - HOUR}, NOW - HOUR, 2),
        ({"is_null": True}, NOW, None),
        ({"float_value": 2, "properties": {"keys": [b"Quality"], "values": [{"int_value": 192}]}}, NOW, 2),
        ({"float_value": 2, "properties": {"keys": [b"Quality"], "values": [{"int_value": 0}]}}, NOW, None),
    ],
)
def test_data_by_alias(bench, metric, time, value):
    assert bench.send("spBv1.0/g/DDATA/n/a", sparkplug({"alias": 7} | metric)) == [("a_kw", time, value)]


def test_a_births_unit_converts_later_data(bench):
    in_watts = KW | {"properties": {"keys": [b"engUnit"], "values": [{"string_value": b"W"}]}}
    bench.send("spBv1.0/g/DBIRTH/n/a", sparkplug(in_watts))
    assert bench.send("spBv1.0/g/DDATA/n/a", sparkplug({"alias": 7, "float_value": 500})) == [
        ("a_kw", NOW, 0.5)
    ]


def test_a_nodes_death_ends_its_devices_and_their_aliases_unless_it_is_an_old_one(bench):
    assert bench.send("spBv1.0/g/NDEATH/n", session(2)) == []
    assert bench.send("spBv1.0/g/NDEATH/n", session(3)) == [("a_kw", None, None)]
    assert bench.send("spBv1.0/g/DDATA/n/a", sparkplug({"alias": 7, "float_value": 1})) == []
    assert bench.reasons == [Reason.NO_BIRTH]


def test_the_late_will_of_a_node_that_counts_its_sessions_from_0_again_ends_nothing(bench):
    assert bench.send("spBv1.0/g/NDEATH/n", session(40)) == []

    bench.decoder.sparkplug.doubt_births()  # so session 40 may have begun unheard
    assert bench.send("spBv1.0/g/NDEATH/n", session(40)) == [("a_kw", None, None)]


def test_a_devices_death_is_timed_by_its_nodes_clock_as_its_next_birth_will_be(bench):
    assert bench.send("spBv1.0/g/DDEATH/n/a", sparkplug(time=NOW + 5), NOW + HOUR) == [
        ("a_kw", NOW + 5, None)
    ]


@pytest.mark.parametrize(
    ("numbers", "seconds_apart", "lost"),
    [
        ([254, 255, 0, 1, 2], 60, []),
        ([1, 2, 2, 3, 4], 60, []),
        ([1, 3, 2, 4, 5, 6, 7], 0.5, []),
        ([1, 4, 5, 6], 60, ["2"]),
        ([254, 1, 2], 60, ["2"]),
        ([1, 200, 201], 60, ["198"]),
        ([0, *range(2, 256), 0, 1, 2, 3], 0, ["1"]),
    ],
)
def test_a_gap_in_seq_is_reported_and_calls_for_a_rebirth(monkeypatch, numbers, seconds_apart, lost):
    monkeypatch.setattr("loadvane.ingest.formats.sparkplug.monotonic", count(0, seconds_apart).__next__)
    bench = Bench(settings_of(POINTS))
    bench.send("spBv1.0/g/NBIRTH/n", sparkplug(seq=77))
    bench.send("spBv1.0/g/NBIRTH/n", sparkplug(seq=(numbers[0] - 2) % 256))
    bench.send("spBv1.0/g/DBIRTH/n/a", sparkplug(KW, seq=numbers[0] - 1 & 255))

    for number in numbers:
        assert bench.send("spBv1.0/g/DDATA/n/a", sparkplug({"alias": 7, "float_value": 1}, seq=number))

    assert [(each.reason, each.detail.split()[0]) for each in bench.refusals] == [
        (Reason.LOST, n) for n in lost
    ]
    assert bench.decoder.sparkplug.rebirths_wanted == {"spBv1.0/g/NCMD/n" for _ in lost}


def test_devices_that_no_point_reads_leave_no_gap_in_seq(mosquitto, tmp_path, monkeypatch):
    monkeypatch.setattr("loadvane.ingest.formats.sparkplug_sequence.REORDER_SECONDS", 0)
    points = {"main": {"topic": "spBv1.0/g/DDATA/n/a", "value": "Meter/kW"}}
    settings, start = settings_of(points, tmp_path, url=mosquitto.url), now() - HOUR
    topics = ["DBIRTH/n/a", "DDATA/n/other", "NDATA/n", "DDEATH/n/other", "DDATA/n/a", "DDATA/n/a"]
    data = {"alias": 7, "float_value": 2}
    messages = [
        (f"spBv1.0/g/{topic}", sparkplug(data if seq else KW, time=start + seq, seq=seq))
        for seq, topic in enumerate(topics)
    ]
    with running(settings):
        publish(mosquitto.port, messages, qos=0)
        assert wait_for_readings(settings, "main", 3) == [41.3, 2, 2]

    assert problems(settings) == {}


def test_aliases_survive_a_restart(mosquitto, tmp_path):
    settings, start = settings_of(POINTS, tmp_path, url=mosquitto.url), now() - HOUR
    with running(settings):
        publish(mosquitto.port, [("spBv1.0/g/DBIRTH/n/a", sparkplug(KW, time=start))], qos=0)
        wait_for_readings(settings, "a_kw", 1)
    with running(settings):
        data = sparkplug({"alias": 7, "float_value": 2}, time=start + 1)
        death = sparkplug(time=start + 2)
        publish(mosquitto.port, [("spBv1.0/g/DDATA/n/a", data), ("spBv1.0/g/DDEATH/n/a", death)], qos=0)
        assert wait_for_readings(settings, "a_kw", 3) == [41.3, 2, None]


def test_a_compressed_payload_is_reported():
    bench = Bench(settings_of(POINTS))

    assert (
        bench.send("spBv1.0/g/DDATA/n/a", payload_class()(uuid=b"SPBV1.0_COMPRESSED").SerializeToString())
        == []
    )
    assert "compressed" in bench.refusals[0].detail


@pytest.mark.parametrize("opted_in", [False, True])
def test_a_rebirth_is_asked_for_once_and_only_if_opted_in(mosquitto, tmp_path, opted_in):
    settings, heard = settings_of(POINTS, tmp_path, url=mosquitto.url, sparkplug_rebirth=opted_in), []
    with publisher(mosquitto.port) as node:
        node.on_message = lambda _client, _data, message: heard.append(message)
        node.subscribe([("spBv1.0/g/NCMD/n", 0), ("end", 0)])
        with running(settings):
            for times in (1, 2):
                node.publish("spBv1.0/g/DDATA/n/a", sparkplug({"alias": 7, "float_value": 2}))
                wait_for(lambda times=times: sum(problems(settings).values()) == times)
        node.publish("end")
        wait_for(lambda: heard and heard[-1].topic == "end")
    requests = [payload_class().FromString(message.payload).metrics[0] for message in heard[:-1]]
    assert [(each.name, each.boolean_value) for each in requests] == [
        (b"Node Control/Rebirth", True)
    ] * opted_in
