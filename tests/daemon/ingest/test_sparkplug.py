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


def test_aliases_survive_a_restart(mosquitto, tmp_path):
    settings, start = settings_of(POINTS, tmp_path, url=mosquitto.url), now() - HOUR
    with running(settings):
        publish(mosquitto.port, [("spBv1.0/g/DBIRTH/n/a", sparkplug(KW, time=start))], qos=0)
        wait_for_readings(settings, "a_kw", 1)
    with running(settings):
        data = sparkplug({"alias": 7, "float_value": 2}, time=start + 1)
        publish(mosquitto.port, [("spBv1.0/g/DDATA/n/a", data), ("spBv1.0/g/DDEATH/n/a", sparkplug())], qos=0)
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
            for count in (1, 2):
                node.publish("spBv1.0/g/DDATA/n/a", sparkplug({"alias": 7, "float_value": 2}))
                wait_for(lambda count=count: sum(problems(settings).values()) == count)
        node.publish("end")
        wait_for(lambda: heard and heard[-1].topic == "end")
    requests = [payload_class().FromString(message.payload).metrics[0] for message in heard[:-1]]
    assert [(each.name, each.boolean_value) for each in requests] == [
        (b"Node Control/Rebirth", True)
    ] * opted_in
