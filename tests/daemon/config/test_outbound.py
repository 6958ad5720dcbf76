"""Every user of outbound HTTP, against a server with a private CA, directly and through a proxy."""

import socket
import ssl
from base64 import b64encode
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from select import select
from threading import Thread
from urllib.parse import urlsplit

import pytest
import trustme

from loadvane import clock
from loadvane.errors import LoadvaneError, SettingsError
from loadvane.influx.client import InfluxClient
from loadvane.notify.senders import courier_for
from loadvane.weather.open_meteo import fetch_forecast
from tests.stand_in import stand_in
from tests.timeline import office


def influxdb(folder, table):
    with InfluxClient(office(folder, influxdb=table | {"database": "building"}).influxdb) as client:
        client.write(["telemetry value=1"])


def webhook(folder, table, via="webhook"):
    courier_for(office(folder, notify={"routes": {"out": table | {"via": via}}}), "out").send_test(
        clock.now()
    )


def alertmanager(folder, table):
    webhook(folder, table, "alertmanager")


def weather(folder, table):
    site = {"weather": table | {"latitude": 51, "longitude": 0}}
    fetch_forecast(office(folder, site=site).sites["hq"].weather, past_days=0)


pytestmark = pytest.mark.parametrize("call", [influxdb, webhook, alertmanager, weather])


@pytest.fixture
def server(tmp_path):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    answers = {"/write": (204, b"")}
    with stand_in(lambda request: answers.get(request.path, (200, {"hourly": {"time": [0]}})), tls) as server:
        server.trusted = {"url": server.url, "ca_file": tmp_path / "ca.pem"}
        yield server


@contextmanager
def tunnel(server, login):
    """A proxy that leads to this server alone. Yields its host and port, and the tunnels that it opened."""
    opened = []

    class Handler(BaseHTTPRequestHandler):
        def do_CONNECT(self):
            if self.headers["Proxy-Authorization"] != f"Basic {b64encode(login).decode()}":
                return self.send_error(407)
            opened.append(self.path)
            with socket.create_connection(("127.0.0.1", urlsplit(server.url).port)) as far, suppress(OSError):
                self.send_response(200)
                self.end_headers()
                other = {far: self.connection, self.connection: far}
                while data := (source := select(list(other), [], [])[0][0]).recv(65536):
                    other[source].sendall(data)
            return None

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as proxy:
        Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"127.0.0.1:{proxy.server_port}", opened
        finally:
            proxy.shutdown()


def test_nothing_is_sent_to_a_server_until_its_ca_is_trusted(call, server, tmp_path):
    with pytest.raises(LoadvaneError, match=r"(?i)certificate"):
        call(tmp_path, {"url": server.url})
    assert not server.requests

    call(tmp_path, server.trusted)
    assert len(server.requests) == 1


def test_tls_goes_through_a_proxy_that_alone_learns_its_login(call, server, tmp_path):
    with tunnel(server, b"me:p@ss/word") as (address, opened):
        with pytest.raises(LoadvaneError) as refusal:
            call(tmp_path, server.trusted | {"proxy": f"http://me:hunter2@{address}"})
        call(tmp_path, server.trusted | {"proxy": f"http://me:p%40ss%2Fword@{address}"})

    assert "hunter2" not in str(refusal.value)
    assert opened == [urlsplit(server.url).netloc]
    assert [request.headers["Proxy-Authorization"] for request in server.requests] == [None]


@pytest.mark.parametrize(
    "proxy", ["localhost:3128", "socks5://me:hunter2@localhost", "http://localhost:1/hunter2@x"]
)
def test_a_proxy_that_cannot_work_is_refused_and_not_quoted(call, proxy, server, tmp_path):
    with pytest.raises(SettingsError, match="proxy") as refusal:
        call(tmp_path, server.trusted | {"proxy": proxy})

    assert "hunter2" not in str(refusal.value)
