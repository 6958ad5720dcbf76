"""The installed command, and a daemon in a process of its own."""

import json
import subprocess
import sys

import httpx
from paho.mqtt.client import CallbackAPIVersion, Client

from tests.servers import free_port, is_listening, wait_for

COMMAND = (sys.executable, "-m", "loadvane.cli")


def loadvane(*arguments, check=True):
    done = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, check=False)
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


class Daemon:
    def __init__(self, folder, broker, settings):
        self.config, self.log, self.port = folder / "loadvane.toml", folder / "daemon.log", free_port()
        self.url, self.process = f"http://127.0.0.1:{self.port}", None
        self.http = httpx.Client(timeout=60, headers={"Connection": "close"})
        head = f'state_dir = "state"\nmqtt.url = "{broker.url}"\nhttp.listen = "127.0.0.1:{self.port}"\n'
        self.config.write_text(head + settings, encoding="utf-8")

    def launch(self, **options):
        with self.log.open("a") as log:
            self.process = subprocess.Popen([*COMMAND, "run", "--config", self.config], stderr=log, **options)

    def start(self, **options):
        self.launch(**options)
        self.wait_for(lambda: is_listening(self.port) and self.get("/healthz").is_success, "a healthy daemon")
        return self

    def stop(self):
        self.process.terminate()
        assert self.process.wait(60) == 0, self.log.read_text()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def get(self, path):
        return self.http.get(self.url + path)

    def command(self, *arguments, check=True):
        return loadvane(*arguments, "--config", self.config, check=check)

    def wait_for(self, condition, what, seconds=200):
        def while_alive():
            assert self.process.poll() is None, self.log.read_text()
            return condition()

        return wait_for(while_alive, what, seconds)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process and self.process.poll() is None:
            self.stop()


class Building:
    """Publishes readings, and keeps what the daemon publishes."""

    def __init__(self, broker):
        self.heard, subscribed = {}, []
        self.client = Client(CallbackAPIVersion.VERSION2)
        self.client.on_message = lambda _, __, m: self.heard.setdefault(m.topic, []).append(m.payload)
        self.client.on_subscribe = lambda *_: subscribed.append(True)
        self.client.connect("127.0.0.1", broker.port)
        self.client.subscribe("loadvane/#", qos=1)
        self.client.loop_start()
        wait_for(lambda: subscribed, "the subscription")

    def send(self, table, site="hq"):
        """A message for each cell, in the order of time."""
        for time, row in zip(table.index, table.to_dict("records"), strict=True):
            for point, value in row.items():
                payload = json.dumps({"ts": time.isoformat(), "v": value})
                sent = self.client.publish(f"bas/{site}/{point}", payload, qos=1)
        sent.wait_for_publish(60)

    def messages(self, topic):
        return [json.loads(payload) for payload in self.heard.get(f"loadvane/{topic}", [])]

    def latest(self, topic):
        return (self.messages(topic) or [{}])[-1]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.disconnect()
        self.client.loop_stop()
