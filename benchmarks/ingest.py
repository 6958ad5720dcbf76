"""Readings per CPU-second from Mosquitto to InfluxDB: loadvane, and the usual script, which is not durable.

Run it from the repository's root: python -m benchmarks.ingest

Each subscriber is a process of its own, timed from its subscription until the last reading has been posted.
Both post to a stand-in that only counts lines, because the script's write_api needs InfluxDB 1.8 or later.
"""

import gzip
import json
import multiprocessing
import tempfile
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Event, Thread

from influxdb_client import InfluxDBClient, Point
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from loadvane.clock import DAY, now
from loadvane.config.loading import parse_settings
from loadvane.influx.forwarder import Forwarder
from loadvane.ingest.intake import Intake
from loadvane.logs import configure_logs
from tests.servers import Mosquitto, wait_for

# A name, then topics, values in a message, and messages.
CASES = [
    ("20 values a message", 10, 20, 10_000),
    ("1 value a message", 10, 1, 50_000),
    ("1 value, 10,000 points", 10_000, 1, 50_000),
]


class LineCounter(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    lines = 0

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers.get("Content-Encoding") == "gzip":
            body = gzip.decompress(body)
        LineCounter.lines += body.count(b"telemetry,")
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass


def start_loadvane(port, influx_url, folder, topics, width):
    configure_logs("warning")
    points = {
        f"m{topic}_v{i}": {"topic": f"bas/m{topic}", "value": f"v{i}", "time": "ts", "kind": "sensor"}
        for topic in range(topics)
        for i in range(width)
    }
    table = {
        "state_dir": folder,
        "mqtt": {"url": f"mqtt://127.0.0.1:{port}"},
        "influxdb": {"url": influx_url, "database": "building"},
        "sites": {"hq": {"timezone": "UTC", "points": points}},
    }
    settings = parse_settings(table, "the benchmark")
    intake = Intake(settings, lambda: None)
    Thread(target=intake.run, args=(Event(),), daemon=True).start()
    wait_for(lambda: intake.subscribed_since)
    Thread(target=Forwarder(settings).run, args=(Event(),), daemon=True).start()


def start_script(port, influx_url, *_):
    writer, subscribed = InfluxDBClient(influx_url, token="-", org="-").write_api(), Event()

    def store(_client, _data, message):
        values = json.loads(message.payload)
        stamp, meter = values.pop("ts"), message.topic.removeprefix("bas/")
        for key, value in values.items():
            point = Point("telemetry").tag("site", "hq").tag("point", f"{meter}_{key}")
            writer.write("building", record=point.field("value", value).time(stamp, "ms"))

    client = Client(CallbackAPIVersion.VERSION2)
    client.on_message, client.on_subscribe = store, lambda *_: subscribed.set()
    client.connect("127.0.0.1", port)
    client.subscribe("bas/#", qos=1)
    client.loop_start()
    subscribed.wait()


def subscriber(start, pipe, *arguments):
    start(*arguments)
    began = time.process_time()
    pipe.send("ready")
    pipe.recv()
    pipe.send(time.process_time() - began)


def readings_per_cpu_second(start, influx_url, topics, width, messages):
    LineCounter.lines, context = 0, multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as folder, Mosquitto(Path(folder)) as broker:
        ours, theirs = context.Pipe()
        arguments = start, theirs, broker.port, influx_url, folder, topics, width
        process = context.Process(target=subscriber, args=arguments, daemon=True)
        process.start()
        assert ours.poll(120), "the subscriber did not start"
        ours.recv()
        publisher, first = Client(CallbackAPIVersion.VERSION2), now() - DAY
        publisher.max_inflight_messages_set(1000)
        publisher.connect("127.0.0.1", broker.port)
        publisher.loop_start()
        for n in range(messages):
            values = {f"v{i}": round(40 + n % 97 * 0.37 + i, 2) for i in range(width)}
            publisher.publish(f"bas/m{n % topics}", json.dumps(values | {"ts": first + n}), qos=1)
        wait_for(lambda: LineCounter.lines >= messages * width, "every reading", seconds=300)
        ours.send("done")
        seconds = ours.recv()
        process.kill()
        publisher.disconnect()
    return messages * width / seconds


def main():
    sink = ThreadingHTTPServer(("127.0.0.1", 0), LineCounter)
    Thread(target=sink.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{sink.server_port}"
    print(f"{'Readings per CPU-second':26}{'loadvane':>10}{'script':>10}{'ratio':>7}")
    for name, *shape in CASES:
        ours, theirs = (readings_per_cpu_second(each, url, *shape) for each in (start_loadvane, start_script))
        print(f"{name:26}{ours:10,.0f}{theirs:10,.0f}{ours / theirs:7.2f}", flush=True)


if __name__ == "__main__":
    main()
