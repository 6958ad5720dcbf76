"""The shape that formats with named metrics are decoded to."""

from typing import Any, NotRequired, TypedDict


class Entry(TypedDict):
    value: Any  # None for a gap
    time: Any  # None for the time of arrival
    unit: NotRequired[str]


Metrics = dict[str, list[Entry]]  # by name
