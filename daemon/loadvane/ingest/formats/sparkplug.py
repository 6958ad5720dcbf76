"""Sparkplug B. A birth names a source's metrics, its data may then use aliases, and a death ends them."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from time import monotonic
from typing import Any

import msgspec
import numpy as np
from google.protobuf.message import DecodeError

from loadvane.config.source import SPARKPLUG
from loadvane.ingest.formats.metrics import Metrics
from loadvane.ingest.formats.sparkplug_schema import payload_class
from loadvane.ingest.formats.sparkplug_sequence import CYCLE, Sequence
from loadvane.ingest.refusal import Reason, RefusalError

_MAX_SOURCES = 10_000
_LEVELS = {"NBIRTH": 4, "NDATA": 4, "NDEATH": 4, "DBIRTH": 5, "DDATA": 5, "DDEATH": 5}
_SIGNED_BITS = {1: 8, 2: 16, 3: 32, 4: 64}  # by datatype
_BOOLEAN = 11
_GOOD = 192
_COMPRESSED = b"SPBV1.0_COMPRESSED"  # Eclipse Tahu's extension, which hides the metrics in a body
_VALUE_FIELDS = ("double_value", "float_value", "int_value", "long_value", "boolean_value", "string_value")


class _Birth(msgspec.Struct):
    session: int | None = None  # bdSeq, which pairs a node's death with its birth
    names: dict[int, str] = {}  # by alias
    datatypes: dict[str, int] = {}
    units: dict[str, str] = {}


def lifecycle_topics(data_topic: str) -> list[str]:
    """The topics whose messages are needed to read this one."""
    _, group, _, *source = data_topic.split("/")
    topics = [f"{SPARKPLUG}{group}/{kind}/{source[0]}" for kind in ("NBIRTH", "NDEATH")]
    if len(source) == 2:
        topics += [f"{SPARKPLUG}{group}/{kind}/{'/'.join(source)}" for kind in ("DBIRTH", "DDEATH")]
    return topics


def node_topics(data_topic: str) -> list[str]:
    """All that shares a sequence with this topic. Unless all of it is heard, a gap says nothing."""
    _, group, _, node, *_ = data_topic.split("/")
    return [f"{SPARKPLUG}{group}/{kind}/{node}{'/+' * (levels - 4)}" for kind, levels in _LEVELS.items()]


def rebirth_request(now: int) -> bytes:
    request = payload_class()(timestamp=now)
    request.metrics.add(name=b"Node Control/Rebirth", timestamp=now, datatype=_BOOLEAN, boolean_value=True)
    return bytes(request.SerializeToString())


class Sparkplug:
    """A node or device is known by its data topic."""

    def __init__(self, births: Mapping[str, bytes]) -> None:
        self._births: dict[str, _Birth] = {}
        for topic, birth in births.items():
            with suppress(msgspec.DecodeError, UnicodeDecodeError):  # a damaged one counts as missed
                self._births[topic] = msgspec.json.decode(birth, type=_Birth)
        self._sequences: dict[str, Sequence] = {}  # by the node's command topic
        self._witnessed: set[str] = set()
        self.changed_births: dict[str, bytes | None] = {}
        self.rebirths_wanted: set[str] = set()  # the nodes' command topics

    def doubt_births(self) -> None:
        """Births are not queued, so new ones may have been missed while away."""
        self._witnessed.clear()
        self._sequences.clear()

    def read(
        self, topic: str, payload: bytes, report: Callable[[RefusalError], None], *, is_wanted: bool = True
    ) -> dict[str, Metrics]:
        """A message that no point wants only counts in its node's sequence."""
        levels = topic.split("/")
        if len(levels) < 4 or len(levels) != _LEVELS.get(levels[2]):
            return {}
        _, group, kind, node, *device = levels
        source = "/".join([SPARKPLUG + group, kind[0] + "DATA", node, *device])
        try:
            message = payload_class().FromString(payload)
        except DecodeError:
            raise RefusalError(Reason.UNREADABLE, "not a Sparkplug B payload") from None
        commands = f"{SPARKPLUG}{group}/NCMD/{node}"
        if lost := self._count_lost(commands, kind, message):
            self._want_rebirth(commands)
            detail = f"{lost} from this node, so a value may be out of date until it next changes"
            report(RefusalError(Reason.LOST, detail))
        if not is_wanted:
            return {}
        if message.uuid == _COMPRESSED:
            raise RefusalError(Reason.UNREADABLE, "it is compressed; turn that off at the node")
        if kind == "NDEATH" and self._is_of_an_earlier_session(source, message):
            return {}
        ended = [source]
        if kind in ("NBIRTH", "NDEATH"):
            ended += [
                other for other in self._births if other.startswith(f"{SPARKPLUG}{group}/DDATA/{node}/")
            ]
        if kind.endswith("DEATH"):
            # A node's death is its will, which was stamped when it connected.
            time = message.timestamp if kind == "DDEATH" else None
            return {each: self._bury(each, time or None) for each in ended}
        if kind.endswith("BIRTH"):
            for each in ended:
                self._bury(each)
            self._register(source, message)
        elif source not in self._witnessed:
            self._want_rebirth(commands)
        return {source: self._metrics(source, message, kind.endswith("BIRTH"), report)}

    def _count_lost(self, node: str, kind: str, message: Any) -> int:
        if kind == "NDEATH" or not message.HasField("seq"):
            return 0
        if kind != "NBIRTH" and node in self._sequences:
            return self._sequences[node].count_lost(message.seq % CYCLE, monotonic())
        if node in self._sequences or len(self._sequences) < _MAX_SOURCES:
            self._sequences[node] = Sequence(message.seq % CYCLE)
        return 0

    def _want_rebirth(self, commands: str) -> None:
        if len(self.rebirths_wanted) < _MAX_SOURCES:
            self.rebirths_wanted.add(commands)

    def _is_of_an_earlier_session(self, source: str, death: Any) -> bool:
        # A broker may send the will of a broken connection after the node has come back.
        born, died = self._births.get(source, _Birth()).session, _session(death)
        if born is None or died is None or born == died:
            return False
        # A node that restarts may count from 0 again, so the order is trusted only if a birth may be missing.
        return source in self._witnessed or (born - died) % CYCLE < CYCLE // 2

    def _bury(self, source: str, time: int | None = None) -> Metrics:
        self._witnessed.discard(source)
        if source not in self._births:
            return {}
        self.changed_births[source] = None
        return {name: [{"value": None, "time": time}] for name in self._births.pop(source).datatypes}

    def _register(self, source: str, message: Any) -> None:
        if len(self._births) >= _MAX_SOURCES:
            raise RefusalError(Reason.TOO_LARGE, f"there are over {_MAX_SOURCES:,} Sparkplug sources")
        birth = self._births[source] = _Birth(_session(message))
        for metric in message.metrics:
            name = _text(metric.name)
            birth.datatypes[name] = metric.datatype
            if metric.HasField("alias"):
                birth.names[metric.alias] = name
            if unit := _property(metric, b"engUnit"):
                birth.units[name] = _text(unit.string_value)
        self._witnessed.add(source)
        self.changed_births[source] = msgspec.json.encode(birth)

    def _metrics(
        self, source: str, message: Any, is_birth: bool, report: Callable[[RefusalError], None]
    ) -> Metrics:
        birth = self._births.get(source) or _Birth()
        metrics: Metrics = {}
        for metric in message.metrics:
            name = _text(metric.name) or (metric.HasField("alias") and birth.names.get(metric.alias))
            if not name:
                detail = f"alias {metric.alias} is unknown; restart the node, or set mqtt.sparkplug_rebirth"
                report(RefusalError(Reason.NO_BIRTH, detail))
                self._witnessed.discard(source)
                continue
            time = metric.timestamp or message.timestamp
            if is_birth and not metric.is_historical:
                # It may be stamped with its last change, before the death, but it holds now.
                time = max(time, message.timestamp)
            value = _value(metric, metric.datatype or birth.datatypes.get(name, 0))
            unit = birth.units.get(name, "")
            metrics.setdefault(name, []).append({"value": value, "time": time or None, "unit": unit})
        return metrics


def _value(metric: Any, datatype: int) -> float | str | None:
    quality = _property(metric, b"Quality")
    field = next(filter(metric.HasField, _VALUE_FIELDS), None)
    if metric.is_null or field is None or (quality and _GOOD not in (quality.int_value, quality.long_value)):
        return None
    value: float = getattr(metric, field)
    if field == "string_value":
        return _text(metric.string_value)
    if field == "float_value":
        return float(str(np.float32(value)))  # 41.3, and not 41.29999923706055
    if field in ("int_value", "long_value") and (bits := _SIGNED_BITS.get(datatype)):
        half: int = 2 ** (bits - 1)
        return (value + half) % (2 * half) - half
    return value


def _property(metric: Any, key: bytes) -> Any:
    if not metric.HasField("properties"):
        return None
    return dict(zip(metric.properties.keys, metric.properties.values, strict=False)).get(key)


def _session(message: Any) -> int | None:
    return next(
        (each.long_value or each.int_value for each in message.metrics if each.name == b"bdSeq"), None
    )


def _text(raw: bytes) -> str:
    return raw.decode(errors="replace")
