"""The usual way from MQTT to InfluxDB: paho, json, a Point for each value, and the batching write_api.

It acknowledges a message before storing it, so a crash loses readings. benchmarks.ingest runs it.
"""

import json
import sys

from influxdb_client import InfluxDBClient, Point
from paho.mqtt.client import CallbackAPIVersion, Client


def main(broker_port: int, influx_url: str) -> None:
    # write_api appends /api/v2/write, which InfluxDB 1.6 lacks. Here it lands in an ignored parameter.
    writer = InfluxDBClient(f"{influx_url}/write?db=building&path=", token="-", org="-").write_api()

    def store(_client, _data, message):
        values = json.loads(message.payload)
        stamp, device = values.pop("ts"), message.topic.removeprefix("bas/")
        for key, value in values.items():
            point = Point("telemetry").tag("site", "hq").tag("point", f"{device}_{key}")
            writer.write("building", record=point.field("value", float(value)).time(stamp, "ms"))

    client = Client(CallbackAPIVersion.VERSION2)
    client.on_message = store
    client.on_subscribe = lambda *_: print("subscribed", flush=True)
    client.connect("127.0.0.1", broker_port)
    client.subscribe("bas/#", qos=1)
    client.loop_forever()


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2])
