"""InfluxDB line protocol."""

import re
from collections.abc import Callable
from typing import Any

from loadvane.ingest.formats.text import read_text
from loadvane.ingest.refusal import Reason, RefusalError, quoted

# The repeats are possessive, so that no line can make the search backtrack.
_KEY = r"(?:[^\\,= ]|\\.)++"
_VALUE = r'"(?:[^\\"]|\\.)*+"|[^, "]++'
_LINE = re.compile(
    rf"((?:[^\\, ]|\\.)++)((?:,{_KEY}={_KEY})*+) ++"
    rf"({_KEY}=(?:{_VALUE})(?:,{_KEY}=(?:{_VALUE}))*+)(?: ++(-?\d++))?"
)
_TAG = re.compile(f"({_KEY})=({_KEY})")
_FIELD = re.compile(f"({_KEY})=({_VALUE})")
_ESCAPE = re.compile(r'\\([,= "\\])')
_WHOLE = re.compile(r"-?\d+[iu]")
_BOOLEANS = {"t": True, "true": True, "f": False, "false": False}


def read_lines(payload: bytes, report: Callable[[RefusalError], None]) -> list[dict[str, Any]]:
    """A row for each line: its `tags`, with the measurement among them, its `fields` and its `time`."""
    rows = []
    for line in map(str.strip, read_text(payload).split("\n")):
        if match := _LINE.fullmatch(line) if not line.startswith("#") else None:
            tags = {_unescaped(key): _unescaped(tag) for key, tag in _TAG.findall(match[2])}
            fields = {_unescaped(key): _field(text) for key, text in _FIELD.findall(match[3])}
            tags["measurement"] = _unescaped(match[1])
            rows.append({"tags": tags, "fields": fields, "time": match[4]})
        elif line and not line.startswith("#"):
            report(RefusalError(Reason.UNREADABLE, f"{quoted(line)} is not line protocol"))
    return rows


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(r"\1", text) if "\\" in text else text


def _field(text: str) -> str | bool:
    if text.startswith('"'):
        return _unescaped(text[1:-1])
    return text[:-1] if _WHOLE.fullmatch(text) else _BOOLEANS.get(text.lower(), text)
