"""Real servers on free loopback ports."""

import os
import shutil
import socket
import subprocess
import time

import httpx
import pytest


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, what="the condition", seconds=60):
    """Return the first true result of `condition`."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return result


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def find_program(name):
    path = shutil.which(name, path=os.environ["PATH"] + os.pathsep + "/usr/sbin")
    if path is None:
        pytest.fail(f"{name} is not installed; `make test` fetches it")
    return path


class Server:
    """Can be stopped and started again on the same port and folder."""

    def __init__(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.port, self.environment, self.process = folder, free_port(), {}, None

    def start(self):
        with (self.folder / "log").open("a") as log:
            environment = os.environ | self.environment
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log, env=environment)
        wait_for(lambda: self.process.poll() is not None or is_listening(self.port), self.command[0])
        assert self.process.poll() is None, (self.folder / "log").read_text()
        return self

    def stop(self):
        self.process.terminate()
        self.process.wait(30)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()


class Mosquitto(Server):
    def __init__(self, folder, settings="allow_anonymous true\nmax_queued_messages 0"):
        super().__init__(folder)
        self.url = f"mqtt://127.0.0.1:{self.port}"
        # Started by root, it would otherwise become a user who cannot read the test's files.
        user = "user root\n" if os.geteuid() == 0 else ""
        (folder / "mosquitto.conf").write_text(f"{user}listener {self.port} 127.0.0.1\n{settings}\n")
        self.command = [find_program("mosquitto"), "-c", str(folder / "mosquitto.conf")]


class InfluxDB(Server):
    def __init__(self, folder):
        super().__init__(folder)
        self.url = f"http://127.0.0.1:{self.port}"
        self.command = [find_program("influxd"), "-config", os.devnull]
        self.environment = {
            "INFLUXDB_HTTP_BIND_ADDRESS": f"127.0.0.1:{self.port}",
            "INFLUXDB_BIND_ADDRESS": f"127.0.0.1:{free_port()}",
            "INFLUXDB_META_DIR": str(folder / "meta"),
            "INFLUXDB_DATA_DIR": str(folder / "data"),
            "INFLUXDB_DATA_WAL_DIR": str(folder / "wal"),
            "INFLUXDB_REPORTING_DISABLED": "true",
            "INFLUXDB_MONITOR_STORE_ENABLED": "false",
        }

    def query(self, statement, database="building"):
        """The rows as dictionaries, with times in milliseconds."""
        form = {"q": statement, "db": database, "epoch": "ms"}
        (result,) = httpx.post(f"{self.url}/query", data=form, timeout=60).json()["results"]
        assert "error" not in result, result["error"]
        return [
            series.get("tags", {}) | dict(zip(series["columns"], row, strict=True))
            for series in result.get("series", [])
            for row in series.get("values", [])
        ]
