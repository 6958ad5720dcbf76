"""Bare values, JSON, and what availability topics say."""

from typing import Any

from pydantic_core import from_json

from loadvane.ingest.refusal import Reason, RefusalError, quoted
from loadvane.ingest.values import as_word

MAX_NESTING = 200  # the JSON parser's own limit
_OFFLINE = {"offline", "false", "0", "disconnected", "lost", "down", "unavailable"}


def read_text(payload: bytes) -> str:
    try:
        # Firmware written in C often sends the string's terminator too.
        return payload.decode().strip("\ufeff\0 \r\n")
    except UnicodeDecodeError:
        raise RefusalError(Reason.UNREADABLE, f"{quoted(payload)} is not UTF-8 text") from None


def read_bare(payload: bytes) -> str:
    text = read_text(payload)
    if text.startswith(("{", "[")):
        raise RefusalError(Reason.NOT_A_NUMBER, "it looks like JSON; set value to the path of the number")
    return text.strip('"')


def read_json(payload: bytes) -> Any:
    # This parser, unlike msgspec's, takes NaN, so one dead sensor does not cost a message its other values.
    try:
        return from_json(read_text(payload), allow_inf_nan=True)
    except ValueError as error:
        if "recursion" in str(error):
            raise RefusalError(Reason.TOO_LARGE, f"it is nested over {MAX_NESTING} deep") from None
        raise RefusalError(Reason.UNREADABLE, f"not JSON: {error}") from None


def says_offline(payload: bytes) -> bool:
    if not payload.lstrip().startswith(b"{"):
        return read_bare(payload).casefold() in _OFFLINE
    report = read_json(payload)
    return any(as_word(report.get(key)).casefold() in _OFFLINE for key in ("state", "status", "online"))
