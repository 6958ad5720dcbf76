import json
from pathlib import Path

import pytest

from loadvane.config.loading import load_settings
from tests.daemon.ingest.rig import NOW, Bench

RECIPES = Path(__file__).parents[3] / "deploy" / "recipes"
SECONDS = NOW // 1000
METRIC = {"name": "meter", "tags": {"id": "a"}, "fields": {"kw": 41.5}, "timestamp": SECONDS}
ROWS = [
    {"Timestamp": "01-Jul-25 9:00 AM BST", "Value": 40, "Status": "{ok}"},
    {"Timestamp": "01-Jan-26 10:00 AM GMT", "Value": 0, "Status": "{down,stale}"},
]
OBJECT = {"value": 41.5, "acquiredAt": NOW, "sourceStatus": "fresh"}
# For each recipe: a topic, its payload, and the samples that come of it.
MESSAGES = {
    "niagara": [
        ("station/ahu1/kw", "41.5", [("ahu1_kw", None, 41.5)]),
        ("station/ahu1/kw", "900 W {overridden} @ 8", [("ahu1_kw", None, 0.9)]),
        ("station/ahu1/kw", "0.0 kW {fault}", [("ahu1_kw", None, None)]),
        ("station/histories", {"kw": ROWS}, [("main", 1_751_356_800_000, 40), ("main", NOW, None)]),
    ],
    "bacnet-gateway": [
        ("bacnet-gateway/gw1/telemetry/1001/0_1", OBJECT, [("main", NOW, 41.5)]),
        ("bacnet-gateway/gw1/telemetry/1001/0_1", OBJECT | {"sourceStatus": "stale"}, [("main", NOW, None)]),
        ("bacnet-gateway/gw2/telemetry/7/0_1", OBJECT, [("room_7_temp", NOW, 41.5)]),
    ],
    "telegraf": [
        ("telegraf/gw/modbus", f"meter,id=a kw=41.5 {NOW}000000\ncpu,id=b kw=1", [("line_a", NOW, 41.5)]),
        ("telegraf/gw/meter", METRIC, [("json_a", NOW, 41.5)]),
        ("telegraf/batch", {"metrics": [METRIC | {"name": "cpu"}, METRIC]}, [("batch_a", NOW, 41.5)]),
    ],
    "shelly": [
        (
            "shellypro3em-main/events/rpc",
            {"method": "NotifyStatus", "params": {"ts": SECONDS + 0.1, "em:0": {"total_act_power": 500}}},
            [("main", NOW + 100, 0.5)],
        ),
        ("shellypro3em-main/events/rpc", {"params": {"ts": SECONDS, "wifi": {"rssi": -60}}}, []),
        ("shellyproem50-kitchen/status/em1:1", {"id": 1, "act_power": 80.2}, [("kitchen_1", None, 80.2)]),
        ("shellyproem50-kitchen/online", "true", []),
        ("shellyproem50-kitchen/online", "false", [("kitchen_1", None, None)]),
    ],
    "tasmota": [
        (
            "tele/oven/SENSOR",
            {"Time": "2026-01-01T10:00:00", "ENERGY": {"Total": 2.3}},
            [("oven_kwh", NOW, 2.3)],
        ),
        ("tele/porch/SENSOR", {"Time": "2026-01-01T10:00:00", "AM2301": {"Temperature": 4}}, []),
        ("tele/porch/LWT", "Offline", []),
        ("tele/oven/LWT", "Offline", [("oven_kwh", None, None)]),
    ],
    "home-assistant": [
        ("ha/sensor/heat_pump_power/state", "415", [("heat_pump_power", None, 415)]),
        ("ha/sensor/heat_pump_power/state", "unavailable", [("heat_pump_power", None, None)]),
        ("ha/sensor/heat_pump_mode/state", "eco", []),
        ("ha/binary_sensor/hall_occupancy/state", "on", [("hall_occupied", None, 1)]),
    ],
}


@pytest.mark.parametrize("path", sorted(RECIPES.glob("*.toml")), ids=lambda path: path.stem)
def test_a_recipe_reads_its_devices_messages(path):
    bench = Bench(load_settings(path))
    for topic, payload, expected in MESSAGES[path.stem]:
        assert bench.send(topic, payload if isinstance(payload, str) else json.dumps(payload)) == expected
    assert bench.refusals == []
