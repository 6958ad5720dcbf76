"""Guess what a number measures, from its name, its unit and how it moves."""

import re
from typing import NamedTuple

from loadvane.config.point import PointKind
from loadvane.files.names import words
from loadvane.units import Quantity, find_unit, unit_in_name
from loadvane.units.catalogue import AMOUNTS, RATES

# Devices whose documentation gives the unit that their payloads leave out.
_KNOWN_FIELDS = (
    (r"/SENSOR ENERGY Power$", "W"),  # Tasmota
    (r"/SENSOR ENERGY Total$", "kWh"),
    (r"(em1?|switch|pm1):\d+ (total_act_power|act_power|apower)$", "W"),  # Shelly
    (r"(em1?data|switch|pm1):\d+ (total_act|total_act_energy|aenergy total)$", "Wh"),
    (r"^zigbee2mqtt/.* power$", "W"),
    (r"^zigbee2mqtt/.* energy$", "kWh"),
    (r"^zigbee2mqtt/.* temperature$", "°C"),
    (r"electricity_currently_(delivered|returned)$", "kW"),  # DSMR-reader
    (r"electricity_(delivered|returned)_\d$", "kWh"),
)
_HOUSEKEEPING = re.compile(
    r"\b(rssi|uptime|heap|wifi|link ?quality|battery|(bd ?)?seq|version|firmware|sleep|load ?avg|by minute"
    r"|minute ts|last (updated|changed)|(node|device) control|mqtt ?count)\b"
)
# These go with a meter's load, but watching them too would only repeat its alarms.
_SIDELINE = re.compile(
    r"\b(factor|pf|apparent|aprt|reactive|[abc] (total )?act|l[123]|phase|today|yesterday|period|max|min|peak"
    r"|limit|set ?point|status|state|mode)\b"
)
_PER_INTERVAL = re.compile(r"\b(interval|delta|increment)\b")


class Guess(NamedTuple):
    kind: PointKind
    unit: str
    is_housekeeping: bool


def guess(topic: str, keys: tuple[str, ...], stated_unit: str, has_fallen: bool) -> Guess:
    full_name = " ".join((topic, *keys))
    # What is nearest the number says most: "power_meter/voltage" is no power.
    names = [name for name in (*topic.split("/"), *keys) if name.lower() not in ("state", "value")]
    own_name = words(names[-1] if names else "")
    unit = stated_unit or next((unit for field, unit in _KNOWN_FIELDS if re.search(field, full_name)), "")
    known = find_unit(unit) if unit else unit_in_name(names[-1] if names else "")
    quantity = known.quantity if known else None
    if not unit and not known:
        if re.search(r"\b(power|demand)\b", own_name):
            quantity = Quantity.POWER
        elif re.search(r"\b(energy|consumption)\b", own_name):
            quantity = Quantity.ENERGY
    unit = known.symbol if known else unit
    kind = PointKind.SENSOR
    if not (_SIDELINE.search(own_name) or re.search("VA|var", unit)):
        if quantity in RATES:
            kind = PointKind.POWER
        elif quantity in AMOUNTS:
            kind = PointKind.ENERGY if has_fallen or _PER_INTERVAL.search(own_name) else PointKind.COUNTER
    is_housekeeping = kind is PointKind.SENSOR and bool(_HOUSEKEEPING.search(words(full_name)))
    return Guess(kind, unit, is_housekeeping)
