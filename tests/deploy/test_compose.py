"""The Compose stack's own files, run without Docker."""

import re
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import pytest
import yaml
from paho.mqtt import MQTTException, publish

from tests.running import Daemon
from tests.servers import InfluxDB, Server

DEPLOY = Path(__file__).parents[2] / "deploy"
STACK = (DEPLOY / "compose/compose.yaml").read_text(encoding="utf-8")


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(DEPLOY / "compose", tmp_path / "compose", ignore=shutil.ignore_patterns(".env"))


def make_passwords(folder):
    subprocess.run([folder / "make-passwords"], check=True, capture_output=True)
    return dict(line.split("=") for line in (folder / ".env").read_text().split())


def replace_in(path, changes):
    text = path.read_text()
    for old, new in changes.items():
        assert old in text
        text = text.replace(old, new)
    path.write_text(text)


def test_no_port_is_open_beyond_loopback_and_no_secret_has_a_default():
    for service in yaml.safe_load(STACK)["services"].values():
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", []))
        for name, value in service["environment"].items():
            assert not re.search("PASSWORD|TOKEN|KEY", name) or re.fullmatch(r"\$\{\w+:\?.+\}", value)
        mounted = [volume.split(":")[0] for volume in service["volumes"] if volume.startswith(".")]
        assert all((DEPLOY / "compose" / path).exists() for path in mounted)


def test_passwords_are_made_once_all_different_and_private(folder):
    passwords = make_passwords(folder)

    assert passwords.keys() == set(re.findall(r"\$\{(\w+)", STACK))
    assert len(set(passwords.values())) == len(passwords)
    assert (folder / ".env").stat().st_mode & 0o077 == 0
    with pytest.raises(subprocess.CalledProcessError):
        make_passwords(folder)


def test_a_reading_goes_through_its_broker_and_settings_to_influxdb(folder, tmp_path, monkeypatch):
    passwords = make_passwords(folder)
    services = yaml.safe_load(re.sub(r"\$\{(\w+).*\}", lambda m: f'"{passwords[m[1]]}"', STACK))["services"]
    for name, value in services["loadvane"]["environment"].items():
        monkeypatch.setenv(name, value)
    given, influxdb = services["influxdb"]["environment"], InfluxDB(tmp_path / "influxdb")
    influxdb.environment["INFLUXDB_HTTP_AUTH_ENABLED"] = given["INFLUXDB_HTTP_AUTH_ENABLED"]

    def query(statement, role):
        login = given[f"INFLUXDB_{role}_USER"], given.get(f"INFLUXDB_{role}_USER_PASSWORD", "admin")
        form = {"q": statement, "db": given["INFLUXDB_DB"]}
        return httpx.post(f"{influxdb.url}/query", data=form, auth=login, timeout=60).json()["results"][0]

    broker = Server(tmp_path / "broker")
    replace_in(folder / "mosquitto/mosquitto.conf", {"listener 1883": f"listener {broker.port} 127.0.0.1"})
    broker.url, broker.environment = f"mqtt://127.0.0.1:{broker.port}", services["mosquitto"]["environment"]
    daemon = Daemon(tmp_path, broker, "")
    daemon.config = folder / "settings/loadvane.toml"
    places = {"mqtt://mosquitto:1883": broker.url, "http://influxdb:8086": influxdb.url}
    replace_in(
        daemon.config, places | {"0.0.0.0:8321": f"127.0.0.1:{daemon.port}", "/var/lib/loadvane": "state"}
    )

    # Not under tmp_path, which Mosquitto's own user may not enter.
    with TemporaryDirectory() as data:
        broker.command = [folder / "mosquitto/start", data]
        with broker, influxdb, daemon:
            # What the image does with these variables.
            query("CREATE USER admin WITH PASSWORD 'admin' WITH ALL PRIVILEGES", "ADMIN")
            query(f"CREATE DATABASE {given['INFLUXDB_DB']}", "ADMIN")
            for key, right in ("INFLUXDB_USER", "ALL"), ("INFLUXDB_READ_USER", "READ"):
                query(f"CREATE USER {given[key]} WITH PASSWORD '{given[key + '_PASSWORD']}'", "ADMIN")
                query(f"GRANT {right} ON {given['INFLUXDB_DB']} TO {given[key]}", "ADMIN")
            daemon.start()
            message = "bas/hq/main", '{"kw": 41.5, "ts": "2026-03-02T09:00:00Z"}', 1, False, "127.0.0.1"
            with pytest.raises(MQTTException):
                publish.single(*message, broker.port)
            login = {"username": "building", "password": passwords["MQTT_BUILDING_PASSWORD"]}
            publish.single(*message, broker.port, auth=login)

            (series,) = daemon.wait_for(
                lambda: query("SELECT value FROM telemetry", "READ").get("series"), "it"
            )
            assert series["values"] == [["2026-03-02T09:00:00Z", 41.5]]
            assert daemon.get("/api/v1/alarms").status_code == 401
