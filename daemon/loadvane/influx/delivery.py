"""Write a batch, and find the lines of it that InfluxDB will not take."""

import re
from collections.abc import Sequence
from http import HTTPStatus
from operator import attrgetter
from threading import Event
from typing import NamedTuple

from loadvane.influx.client import InfluxClient, InfluxError
from loadvane.influx.measurements import Line

# Enough to single out several scattered lines of a full batch. Past it, a refused part is set aside whole.
MAX_REFUSED_REQUESTS = 200
_DROPPED = re.compile(r"dropped=(\d{1,9})\b")


class Refusal(NamedTuple):
    line: Line
    reason: str


def deliver(client: InfluxClient, lines: Sequence[Line], stop: Event) -> list[Refusal]:
    """Each line is stored or returned. Anything else raises InfluxError; writing again does no harm."""
    refusals: list[Refusal] = []
    refused_requests = 0
    # A stack with the newest lines on top: once one is too old to be kept, so are all those beneath it.
    parts = [sorted(lines, key=attrgetter("time"))] if lines else []
    while parts:
        if stop.is_set():
            raise InterruptedError
        part = parts.pop()
        try:
            client.write([line.text for line in part])
        except InfluxError as error:
            too_large = error.status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE
            if not (too_large or error.blames_the_data):
                raise
            refused_requests += not too_large
            dropped = _DROPPED.search(error.reason)
            is_all_refused = len(part) == 1 or (dropped is not None and int(dropped[1]) == len(part))
            if is_all_refused and "retention" in error.reason:
                part += [line for older in parts for line in older]
                parts.clear()
            if is_all_refused or refused_requests > MAX_REFUSED_REQUESTS:
                refusals += [Refusal(line, error.reason or str(error)) for line in part]
            else:
                parts += part[: len(part) // 2], part[len(part) // 2 :]
    return refusals
