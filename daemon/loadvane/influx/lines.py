"""InfluxDB's line protocol."""

import re
from collections.abc import Mapping
from math import isfinite

MAX_TEXT = 4000  # characters in a field; InfluxDB takes 64 kB
# A tag cannot hold a line break, and the versions disagree on a backslash that could start an escape.
_UNWRITABLE = re.compile(r"[\x00-\x1f]|\\(?=[ ,=\\]|\Z)")
_SEPARATORS = re.compile(r"[ ,=]")


def series_key(measurement: str, **tags: str) -> str:
    """An empty tag is left out, as InfluxDB refuses it."""
    pairs = (f",{key}={_escape(value)}" for key, value in sorted(tags.items()) if value)
    return measurement + "".join(pairs)


def line(series: str, fields: Mapping[str, float | str | None], time: int) -> str | None:
    """Unknown fields are left out; if all are unknown, there is no line."""
    known = [
        f"{key}={_field(value)}"
        for key, value in fields.items()
        if isinstance(value, str) or (value is not None and isfinite(value))
    ]
    return f"{series} {','.join(known)} {time}" if known else None


def tag_value(name: str) -> str:
    """The name as InfluxDB will hold it: the same, but for what a tag cannot carry."""
    return _UNWRITABLE.sub(lambda match: f"%{ord(match[0]):02X}", name)


def _escape(name: str) -> str:
    return _SEPARATORS.sub(r"\\\g<0>", tag_value(name))


def _field(value: float | str) -> str:
    if isinstance(value, str):
        text = " ".join(value[:MAX_TEXT].splitlines())
        return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
    # Always a float: a field keeps the type of its first value, and refuses any other.
    return repr(float(value))
