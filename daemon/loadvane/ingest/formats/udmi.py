"""UDMI point sets, whose quality arrives apart from them, in the device's state."""

from typing import Any, TypeVar

import msgspec

from loadvane.config.source import UDMI_EVENTS
from loadvane.ingest.formats.metrics import Metrics
from loadvane.ingest.formats.text import read_json
from loadvane.ingest.refusal import Reason, RefusalError

_ERROR_LEVEL = 500
_MAX_DEVICES = 10_000
Shape = TypeVar("Shape")


class _Status(msgspec.Struct):
    level: int = 0


class _Point(msgspec.Struct):
    present_value: Any = msgspec.UNSET
    status: _Status | None = None


class _PointSet(msgspec.Struct):
    points: dict[str, _Point] = {}
    timestamp: str | None = None


class _State(msgspec.Struct):
    pointset: _PointSet | None = None
    timestamp: str | None = None


def state_topic(events_topic: str) -> str:
    return events_topic.removesuffix(UDMI_EVENTS) + "/state"


def events_topic(state_topic: str) -> str:
    return state_topic.removesuffix("/state") + UDMI_EVENTS


class Udmi:
    def __init__(self) -> None:
        self._faulty: dict[str, set[str]] = {}  # by events topic

    def read_events(self, topic: str, payload: bytes) -> Metrics:
        events, faulty = _decode(payload, _PointSet), self._faulty.get(topic, ())
        return {
            name: [{"value": None if name in faulty else point.present_value, "time": events.timestamp}]
            for name, point in events.points.items()
            if point.present_value is not msgspec.UNSET
        }

    def read_state(self, topic: str, payload: bytes) -> Metrics:
        """A gap for each point that has just gone wrong."""
        state = _decode(payload, _State)
        if state.pointset is None:
            return {}
        points = state.pointset.points.items()
        faulty = {name for name, point in points if point.status and point.status.level >= _ERROR_LEVEL}
        before = self._faulty.pop(events_topic(topic), set())
        if faulty and len(self._faulty) < _MAX_DEVICES:
            self._faulty[events_topic(topic)] = faulty
        return {name: [{"value": None, "time": state.timestamp}] for name in faulty - before}


def _decode(payload: bytes, shape: type[Shape]) -> Shape:
    try:
        return msgspec.convert(read_json(payload), shape)
    except msgspec.ValidationError as error:
        raise RefusalError(Reason.UNREADABLE, f"not UDMI: {error}") from None
