"""Recognise a strange payload's format, and the numbers in it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from loadvane.clock import DAY, now
from loadvane.config.point import Point, PointKind
from loadvane.config.source import SPARKPLUG, UDMI_EVENTS
from loadvane.ingest.formats.line import read_lines
from loadvane.ingest.formats.metrics import Metrics
from loadvane.ingest.formats.senml import read_senml
from loadvane.ingest.formats.sparkplug import Sparkplug
from loadvane.ingest.formats.text import read_bare, read_json, read_text
from loadvane.ingest.formats.udmi import Udmi
from loadvane.ingest.refusal import RefusalError
from loadvane.ingest.times import read_time
from loadvane.ingest.values import NumberReader, as_word
from loadvane.units import find_unit

_TIME_KEY = re.compile(
    r"t|ts|time|(date|sample|reading).?time|time.?stamp|(acquired|measured).?at|last.?seen"
)
_UNIT_KEY = re.compile(r"u|uom|(eng.?)?units?|unit_of_measurement")
_QUALITY_KEY = re.compile(r"q|quality|(source.?)?status")
_IDENTITY_KEY = re.compile(r"id|name|tag|(meter|device|sensor|point|channel)(.?(id|name))?|serial")
_VALUE_KEY = re.compile(r"v|val|value|present.?value|reading")
_MESSAGE_ID = re.compile(r"[0-9a-fA-F-]{20,}|\d+")
_MAX_ITEMS = 1000
_PLAIN = Point(kind=PointKind.SENSOR)
_GOOD = tuple(map(as_word, _PLAIN.good))
_NUMBERS = NumberReader(_PLAIN)


class Finding(NamedTuple):
    source: dict[str, Any]  # the settings that would read it
    words: tuple[str, ...]  # what the payload calls it
    value: float
    unit: str


def findings_in(topic: str, payload: bytes, sparkplug: Sparkplug) -> tuple[str, list[Finding]]:
    """The name of the format, and what it holds."""
    with suppress(RefusalError):
        if topic.startswith(SPARKPLUG):
            sources = sparkplug.read(topic, payload, lambda _: None).items()
            return "Sparkplug B", [each for source, found in sources for each in _named(found, topic=source)]
        if topic.endswith(UDMI_EVENTS):
            return "UDMI", list(_named(Udmi().read_events(topic, payload), topic=topic, format="udmi"))
        if read_text(payload).startswith(("{", "[")):
            with suppress(RefusalError):
                metrics = read_senml(payload, now())
                if metrics and "" not in metrics:
                    return "SenML", list(_named(metrics, topic=topic, format="senml"))
            return "JSON", list(_in_json(read_json(payload), "", (), {"topic": topic}))
        if rows := read_lines(payload, lambda _: None):
            return "line protocol", list(_in_lines(topic, rows))
        bare = list(_number(read_bare(payload), (), {"topic": topic}))
        return "bare value" if bare else "text", bare
    return "unknown", []


def _number(
    stated: object, words: tuple[str, ...], source: dict[str, Any], unit: str = ""
) -> Iterator[Finding]:
    with suppress(RefusalError):
        value, own_unit = _NUMBERS.read(stated)
        if value is not None and (not own_unit or find_unit(own_unit)):
            yield Finding(source, words, value, unit or own_unit)


def _named(metrics: Metrics, **source: str) -> Iterator[Finding]:
    for name, entries in metrics.items():
        for entry in entries:
            yield from _number(entry["value"], (name,), source | {"value": name}, entry.get("unit", ""))


def _in_lines(topic: str, rows: list[dict[str, Any]]) -> Iterator[Finding]:
    for row in rows:
        tags = {"measurement": row["tags"]["measurement"]} | row["tags"]
        for name, stated in row["fields"].items():
            source = {"topic": topic, "format": "line", "value": name, "where": tags}
            yield from _number(stated, (*tags.values(), name), source)


def _in_json(node: Any, path: str, words: tuple[str, ...], source: dict[str, Any]) -> Iterator[Finding]:
    """`source` gathers the time, quality and identity that the enclosing objects give."""
    if isinstance(node, dict):
        yield from _in_object(node, path, words, source)
    elif isinstance(node, list):
        for index, item in enumerate(node[:_MAX_ITEMS]):
            if isinstance(item, dict) and (_identity(item, "", in_array=True) or _time_key(item)):
                yield from _in_object(item, f"{path}[*]", words, source)
            else:
                yield from _in_json(item, f"{path}[{index}]", (*words, str(index)), source)
    else:
        yield from _number(node, words, source | {"value": path})


def _in_object(
    node: dict[str, Any], path: str, words: tuple[str, ...], source: dict[str, Any]
) -> Iterator[Finding]:
    source = dict(source)
    if identity := _identity(node, path, in_array=path.endswith("[*]")):
        source["where"] = source.get("where", {}) | identity
        words += tuple(identity.values())
    if key := _time_key(node):
        source["time"] = _join(path, key)
    for key in _keys(node, _QUALITY_KEY):
        if (quality := as_word(node[key]).casefold()) in (*_GOOD, "fresh"):
            source |= {"quality": _join(path, key)} | ({} if quality in _GOOD else {"good": [quality]})
    unit_key = next((key for key in _keys(node, _UNIT_KEY) if isinstance(node[key], str)), None)
    described = {key for pattern in (_TIME_KEY, _QUALITY_KEY, _IDENTITY_KEY) for key in _keys(node, pattern)}
    for key, item in node.items():
        if isinstance(item, dict | list):
            if not (key == "tags" and "fields" in node):
                yield from _in_json(item, _join(path, key), (*words, key), source)
        elif unit_key and _VALUE_KEY.fullmatch(key.lower()):
            paths = {"value": _join(path, key), "unit_from": _join(path, unit_key)}
            yield from _number(item, words, source | paths, node[unit_key])
        elif key not in described or (key == "t" and key != _time_key(node)):
            yield from _number(item, (*words, key), source | {"value": _join(path, key)})


def _identity(node: dict[str, Any], path: str, *, in_array: bool) -> dict[str, str]:
    """What tells this object from others of its shape, which may come on the same topic."""
    identity = {
        _join(path, key): as_word(node[key])
        for key in _keys(node, _IDENTITY_KEY)
        if isinstance(node[key], str | int)
        and (in_array or key.lower() != "id" or not _MESSAGE_ID.fullmatch(as_word(node[key])))
    }
    if isinstance(tags := node.get("tags"), dict) and "fields" in node:  # Telegraf's
        identity |= {
            _join(_join(path, "tags"), key): tag for key, tag in tags.items() if isinstance(tag, str)
        }
    return identity


def _time_key(node: dict[str, Any]) -> str | None:
    for key in _keys(node, _TIME_KEY):
        with suppress(RefusalError):
            read_time(node[key], None, "UTC", now() + DAY, 0)  # the site's zone is not known yet
            return key
    return None


def _keys(node: dict[str, Any], pattern: re.Pattern[str]) -> list[str]:
    return [key for key in node if pattern.fullmatch(key.lower())]


def _join(path: str, key: str) -> str:
    if set(key) & set(".[]") or key in ("", "$"):
        return f'{path}["{key}"]'
    return f"{path}.{key}" if path else key
