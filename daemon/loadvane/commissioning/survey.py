"""What was heard on a broker, and the points that it suggests."""

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import takewhile
from math import isfinite
from typing import Any, NamedTuple

from pydantic import ValidationError

from loadvane.clock import SECOND, now
from loadvane.commissioning.findings import Finding, findings_in
from loadvane.commissioning.guessing import guess
from loadvane.config.point import Point
from loadvane.config.source import PLACEHOLDER, SPARKPLUG
from loadvane.ingest.decoder import MAX_PAYLOAD, MAX_TOPIC
from loadvane.ingest.formats.sparkplug import Sparkplug

MAX_TOPICS = 10_000
MAX_VALUES = 10_000
_NOT_TELEMETRY = re.compile(r"^(zigbee2mqtt/bridge|tasmota/discovery|cmnd)/|/(config|set|get|command)$")
_PRESENCE = re.compile(rb'(\{"state": ?")?o(n|ff)line("\})?', re.IGNORECASE)
_FILLER = {
    "state",
    "value",
    "fields",
    "params",
    "metrics",
    "events",
    "rpc",
    "pointset",
    "tele",
    "ddata",
    "ndata",
}


@dataclass
class Traffic:
    format: str
    live: int = 0  # messages, retained ones aside
    first: int = 0
    last: int = 0

    @property
    def seconds_apart(self) -> float | None:
        return (self.last - self.first) / (self.live - 1) / SECOND if self.live > 1 else None


class Proposal(NamedTuple):
    name: str
    settings: dict[str, Any]
    value: float
    is_housekeeping: bool
    stands_for: int = 1  # points, if it is a template


@dataclass
class Survey:
    own_prefix: str
    topics: dict[str, Traffic] = field(default_factory=dict)
    is_cut_short: bool = False
    _latest: dict[str, Finding] = field(default_factory=dict)  # by the settings that read it
    _fallen: set[str] = field(default_factory=set)
    _presence: dict[str, str] = field(default_factory=dict)  # availability topics, by their parents
    _units: dict[str, str] = field(default_factory=dict)  # Home Assistant's, by their state topics
    _sparkplug: Sparkplug = field(default_factory=lambda: Sparkplug({}))

    def hear(self, topic: str, payload: bytes, is_retained: bool) -> None:
        if topic.startswith(self.own_prefix + "/") or len(topic) > MAX_TOPIC:
            return
        if topic not in self.topics and len(self.topics) >= MAX_TOPICS:
            self.is_cut_short = True
            return
        parent, _, leaf = topic.rpartition("/")
        findings: list[Finding] = []
        if len(payload) > MAX_PAYLOAD:
            form = "too large"
        elif _NOT_TELEMETRY.search(topic):
            form = "command or settings"
        elif _PRESENCE.fullmatch(payload) or (leaf == "online" and payload in (b"true", b"false")):
            form, self._presence[parent] = "availability", topic
        elif leaf == "unit_of_measurement":
            form, self._units[f"{parent}/state"] = "unit", payload[:40].decode(errors="replace").strip('"')
        else:
            form, findings = findings_in(topic, payload, self._sparkplug)
        traffic = self.topics.setdefault(topic, Traffic(form))
        if findings:
            traffic.format = form
        if not is_retained:
            traffic.live, traffic.first, traffic.last = traffic.live + 1, traffic.first or now(), now()
        for finding in findings:
            self._note(finding)

    def proposals(self) -> list[Proposal]:
        usable = [(key, finding) for key, finding in sorted(self._latest.items()) if _is_usable(finding)]
        proposals = []
        for name, (key, finding) in zip(_names([finding for _, finding in usable]), usable, strict=True):
            topic = finding.source["topic"]
            unit = finding.unit or self._units.get(topic, "")
            kind, unit, is_housekeeping = guess(topic, finding.words, unit, key in self._fallen)
            settings = finding.source | self._habits(topic) | {"kind": str(kind), "unit": unit}
            proposals.append(Proposal(name, settings, finding.value, is_housekeeping))
        return proposals

    def _note(self, finding: Finding) -> None:
        # Messages may differ in whether they carry a time, and still be of one point.
        key = repr([finding.source.get(part) for part in ("topic", "value", "where")])
        earlier = self._latest.get(key)
        if earlier is None and len(self._latest) >= MAX_VALUES:
            self.is_cut_short = True
            return
        if earlier and 0 < finding.value < earlier.value * 0.99:  # more than a counter's glitch or jitter
            self._fallen.add(key)
        self._latest[key] = finding

    def _habits(self, topic: str) -> dict[str, Any]:
        habits: dict[str, Any] = {}
        if topic.endswith("/events/rpc"):  # Shelly sends only what has changed
            habits["partial"] = True
        # Sparkplug and Home Assistant report only changes.
        if topic.startswith(SPARKPLUG) or (
            topic.endswith("/state") and self.topics[topic].format == "bare value"
        ):
            habits["on_change"] = True
        parent = topic
        while parent and parent not in self._presence:
            parent = parent.rpartition("/")[0]
        return habits | ({"availability": self._presence[parent]} if parent else {})


def slug(text: str) -> str:
    return re.sub(r"[\W_]+", "_", text.lower()).strip("_")


def _is_usable(finding: Finding) -> bool:
    """Whether settings can name it: braces in a topic or a key would be taken for a template."""
    texts = [*finding.source.values(), *finding.source.get("where", {}).items()]
    try:
        Point.model_validate(finding.source | {"kind": "sensor"})
    except ValidationError:
        return False
    return isfinite(finding.value) and "*" not in finding.words and not PLACEHOLDER.search(str(texts))


def _names(findings: list[Finding]) -> list[str]:
    phrases = []
    for finding in findings:
        parts = (*finding.source["topic"].removeprefix(SPARKPLUG).split("/"), *finding.words)
        slugs = (each for each in map(slug, parts) if each and each not in _FILLER)
        phrases.append(list(dict.fromkeys(slugs)) or ["point"])
    columns = zip(*(phrase[:-2] for phrase in phrases), strict=False)
    shared = len(list(takewhile(lambda column: len(set(column)) == 1, columns)))
    names, uses = [], Counter[str]()
    for phrase in phrases:
        name = stem = "_".join(phrase[shared:])[-80:]
        while name in uses:
            uses[stem] += 1
            name = f"{stem}_{uses[stem]}"
        uses[name] = 1
        names.append(name)
    return names
