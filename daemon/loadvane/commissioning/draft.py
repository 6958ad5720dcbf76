"""A first settings file, with comments on what to check."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import Table

from loadvane.commissioning.folding import folded
from loadvane.commissioning.survey import Proposal
from loadvane.config.mqtt import Mqtt
from loadvane.config.settings import Settings
from loadvane.errors import SettingsError

_INTRODUCTION = """\
# Written by `loadvane init`. Check the site's time zone and country, then run `loadvane check`.
#
# Each point's kind and unit are guesses from a short listen. The kinds are:
#   power    a rate, such as kW             counter  a running total, such as kWh
#   energy   an amount in each interval     sensor   only an input to the forecasts
# Delete the points that you do not want. Give a sub-meter part_of = "its parent's name".
# Add on_change = true to a point that reports only when its value changes.
# Where one meter gives both power and a counter, keep one, or a fault will raise two alarms.

"""
_INFLUX = """
# Uncomment to forward readings, forecasts and alarms to InfluxDB.
# [influxdb]
# url = "http://localhost:8086"
# database = "building"

"""


def draft_settings(
    path: Path, mqtt: Mqtt, site: str, timezone: str, country: str | None, proposals: Sequence[Proposal]
) -> str:
    is_system_wide = path.absolute().is_relative_to("/etc")
    state_dir = str(Settings.model_fields["state_dir"].default) if is_system_wide else "state"
    broker = {"url": mqtt.url} | mqtt.model_dump(mode="json", exclude_defaults=True)
    place = _table({"timezone": timezone, "country": country or ""})
    place["timezone"].comment("the building's, such as Europe/London")
    place["country"].comment("for public holidays, such as GB")
    text = _INTRODUCTION + tomlkit.dumps({"state_dir": state_dir, "mqtt": _table(broker)}) + _INFLUX
    text += tomlkit.dumps({"sites": {site: place}})
    if country is None:
        text = text.replace('\ncountry = ""', '\n# country = ""')
    for proposal in sorted(folded(proposals), key=lambda each: each.is_housekeeping):
        table = _table(proposal.settings)
        which = "it" if proposal.stands_for == 1 else f"a template for {proposal.stands_for} points; one"
        table["kind"].comment(f"{which} read {proposal.value:.10g}")
        if not proposal.settings["unit"]:
            table["unit"].comment("not stated; fill it in")
        entry = tomlkit.dumps({"sites": {site: {"points": {proposal.name: table}}}})
        if proposal.is_housekeeping:
            entry = "".join(f"# {line}\n" for line in entry.rstrip("\n").split("\n"))
        text += "\n" + entry
    return text


def refuse_to_overwrite(path: Path) -> None:
    if path.exists():
        raise SettingsError(f"{path} already exists. Name another file with --config, or add --force.")


def save_settings(path: Path, text: str, *, overwrite: bool) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w" if overwrite else "x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise SettingsError(f"Cannot write {path}: {error.strerror}. Name another with --config.") from None


def _table(values: dict[str, Any]) -> Table:
    table = tomlkit.table()
    for key, value in values.items():
        if isinstance(value, dict):
            inline = tomlkit.inline_table()
            inline.update(value)
            value = inline
        table[key] = tomlkit.item(value)
    return table
