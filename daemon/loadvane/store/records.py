"""Decode what is stored as a blob. SQLite does not notice damage inside one."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

import msgspec

from loadvane.errors import StateError

Record = TypeVar("Record")


class GarbledError(StateError):
    """A stored record cannot be decoded."""


@contextmanager
def decoding(what: str) -> Iterator[None]:
    try:
        yield
    except (msgspec.DecodeError, UnicodeDecodeError, zlib.error) as error:
        raise GarbledError(
            f"The database holds a damaged {what} ({error}). Start the daemon, which mends it."
        ) from None


def decode(stored: bytes, form: type[Record]) -> Record:
    with decoding(f"{form.__name__} record"):
        return msgspec.json.decode(stored, type=form)
