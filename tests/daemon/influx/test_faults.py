"""Answers that InfluxDB 2 and 3, or a proxy in front, give and a real InfluxDB 1 will not on demand."""

import ssl
from itertools import count
from threading import Event

import pytest
import trustme

from loadvane.errors import SettingsError
from loadvane.influx.client import InfluxError, probe
from loadvane.influx.forwarder import FULL_BATCH, Forwarder
from loadvane.store import spool
from loadvane.store.problems import recent_problems
from tests.stand_in import stand_in

STORED = 204, b""
CONFLICT = "invalid column type for column 'value'"


def times(request):
    return [int(line.rsplit(" ", 1)[1]) for line in request.lines]


def numbered(total):
    return [(time, 1.0) for time in range(total)]


class Pauses(Event):
    """A stop signal that notes each pause, and is set after so many."""

    def __init__(self, total):
        super().__init__()
        self.total, self.seconds = total, []

    def wait(self, seconds):
        self.seconds.append(seconds)
        if len(self.seconds) == self.total:
            self.set()


@pytest.mark.parametrize(
    "answer",
    [
        (401, {"code": "unauthorized", "message": "unauthorized access"}),
        (404, {"code": "not found", "message": "no dbrp mapping found"}),
        (400, {"error": "Authorization header was malformed, the request was not in the form of"}),
        (400, {"error": "invalid character in database name: must be ASCII", "data": None}),
        (422, {"error": "Adding a new database would exceed limit of 5 databases", "data": None}),
        (429, {"message": "over quota"}),
        (500, {"error": "timeout"}),
        (502, b"<h1>Passerelle incorrecte \xe9</h1>"),
        (400, b"Client sent an HTTP request to an HTTPS server."),
        (200, b"<html>Sign in to the guest network</html>"),
        (302, b"", ("Location", "/login")),
    ],
)
def test_nothing_is_dropped_until_it_is_confirmed(answer, db, store, drain, settings_for):
    store(numbered(3))

    with stand_in(lambda _: answer) as server:
        with pytest.raises(InfluxError, match=str(answer[0])):
            drain(server.url)
        assert str(answer[0]) in probe(settings_for(server.url).influxdb)
    with stand_in(lambda _: STORED) as server:
        drain(server.url)

    assert times(server.requests[0]) == [0, 1, 2]
    assert recent_problems(db) == []


@pytest.mark.parametrize(
    ("headers", "pauses"), [((), [1, 2, 4, 8, 16, 30, 30]), ((("Retry-After", "20"),), [20] * 5 + [30, 30])]
)
def test_retries_back_off(headers, pauses, store, settings_for):
    store(numbered(3))
    stop = Pauses(7)

    with stand_in(lambda _: (503, b"", *headers)) as server:
        Forwarder(settings_for(server.url)).run(stop)

    assert stop.seconds == pauses


def test_the_spool_stays_small_through_an_outage(db, store, drain):
    with stand_in(lambda _: (503, b"")) as server:
        for time in range(20):
            store([(time, 1.0)])
            with pytest.raises(InfluxError):
                drain(server.url)

    assert spool.waiting_ranges(db) == spool.MAX_CLAIMS + 1


def test_a_hang_times_out(db, store, drain):
    store(numbered(1))
    released = Event()

    with stand_in(lambda _: released.wait() and STORED) as server:
        with pytest.raises(InfluxError, match="timed out"):
            drain(server.url, timeout="0.2s")
        released.set()

    assert spool.waiting_ranges(db) == 1


def test_a_batch_that_is_too_large_is_split(db, store, drain):
    store(numbered(1000))

    with stand_in(lambda request: (413, b"") if len(request.lines) > 300 else STORED) as server:
        drain(server.url)

    accepted = [time for request in server.requests if len(request.lines) <= 300 for time in times(request)]
    assert sorted(accepted) == list(range(1000))
    assert recent_problems(db) == []


@pytest.mark.parametrize(
    "refusal",
    [
        {"error": "partial write of line protocol occurred", "data": [{"error_message": CONFLICT}]},
        {"error": "parsing failed for write_lp endpoint", "data": {"error_message": CONFLICT}},
        CONFLICT.encode(),
    ],
)
def test_influxdb_3s_reason_for_refusing_a_line_is_kept(refusal, db, store, drain):
    store(numbered(3))

    with stand_in(lambda request: (400, refusal) if 1 in times(request) else STORED) as server:
        drain(server.url)

    (problem,) = recent_problems(db)
    assert (problem.times, problem.detail.endswith(CONFLICT)) == (1, True)


@pytest.mark.parametrize("refusal", [{"message": "writing requires points"}, b"incoming write was empty"])
def test_a_server_that_refuses_only_the_probes_lack_of_points_is_sound(refusal, settings_for):
    with stand_in(lambda _: (400, refusal)) as server:
        assert probe(settings_for(server.url).influxdb) is None


def test_only_the_refused_lines_are_lost_where_a_refusal_stores_nothing(db, store, drain):
    store(numbered(FULL_BATCH))
    bad, kept = {7, 2500, 4321}, set()

    def answer(request):
        if bad & set(times(request)):
            return 400, {"error": "parsing failed for write_lp endpoint"}
        kept.update(times(request))
        return STORED

    with stand_in(answer) as server:
        drain(server.url)

    assert kept == set(range(FULL_BATCH)) - bad
    assert recent_problems(db)[0].times == 3


@pytest.mark.parametrize(
    ("reason", "most_requests"),
    [("points beyond retention policy dropped={}", 30), ("outside the retention period", 80)],
)
def test_a_long_history_beyond_retention_takes_few_requests(reason, most_requests, db, store, drain):
    store(numbered(20_000))

    def answer(request):
        old = sum(time < 18_000 for time in times(request))
        return (422, {"message": reason.format(old)}) if old else STORED

    with stand_in(answer) as server:
        drain(server.url)

    assert recent_problems(db)[0].times == 18_000
    assert len(server.requests) <= most_requests


def test_live_readings_overtake_a_backlog(db, store, settings_for, monkeypatch):
    # Each look at the clock takes 0.6 s, which leaves time for one batch a round.
    monkeypatch.setattr("loadvane.influx.forwarder.monotonic", count(0, 0.6).__next__)
    store(numbered(4 * FULL_BATCH))

    with stand_in(lambda _: STORED) as server:
        forwarder = Forwarder(settings_for(server.url))
        assert not forwarder.forward(db, Event())
        store([(10**9, 1.0)])
        assert not forwarder.forward(db, Event())

    assert [len(request.lines) for request in server.requests] == [FULL_BATCH, FULL_BATCH]
    assert 10**9 in times(server.requests[1])


def test_a_reading_that_changes_while_it_is_sent_is_sent_again(db, store, drain):
    store([(5, 1.0)])
    spool.claim(db)
    (unsent,) = spool.claimed_ranges(db, 10)
    store([(5, 2.0)])
    spool.mark_sent(db, [(unsent, 6)])

    with stand_in(lambda _: STORED) as server:
        drain(server.url)

    assert server.requests[0].lines == ["telemetry,point=main,site=hq value=2.0 5"]


def test_a_token_goes_only_to_a_server_that_is_trusted(tmp_path, settings_for):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    (tmp_path / "token").write_text("abc==\r\n")
    token = {"token": {"file": str(tmp_path / "token")}}

    with stand_in(lambda _: STORED, tls) as server:
        assert "TLS" in probe(settings_for(server.url, **token).influxdb)
        assert probe(settings_for(server.url, ca_file=str(tmp_path / "ca.pem"), **token).influxdb) is None

    assert [request.headers["Authorization"] for request in server.requests] == ["Token abc=="]


def test_requests_can_go_through_a_proxy(settings_for):
    with stand_in(lambda _: STORED) as server, stand_in(lambda _: STORED) as proxy:
        assert probe(settings_for(server.url, proxy=proxy.url).influxdb) is None

    assert (len(proxy.requests), len(server.requests)) == (1, 0)


@pytest.mark.parametrize(
    "wrong",
    [
        {"url": "localhost:8086"},
        {"url": "http://me:hunter2@localhost"},
        {"url": "http://localhost/?p=hunter2"},
        {"password": "hunter2"},
        {"username": "me", "password": "hunter2", "token": "hunter2"},
    ],
)
def test_wrong_settings_are_refused_without_their_secrets(wrong, settings_for):
    with pytest.raises(SettingsError, match="influxdb") as refusal:
        settings_for(**{"url": "http://localhost"} | wrong)

    assert "hunter2" not in str(refusal.value)
