"""paho reads a packet in three system calls, and at each another thread may take the interpreter for 5 ms."""

from io import BytesIO
from typing import Any

_BYTES = 65_536  # more than a TLS record, so that none is left half read


class ReadAhead:
    """A socket that takes all that has come at once, and hands it out in the pieces asked for."""

    def __init__(self, socket: Any) -> None:
        self._socket, self._buffer, self._size = socket, BytesIO(), 0

    def recv(self, size: int) -> bytes:
        if piece := self._buffer.read(size):
            return piece
        received = self._socket.recv(_BYTES)
        self._buffer, self._size = BytesIO(received), len(received)
        return self._buffer.read(size)

    def pending(self) -> int:
        """The bytes that have left the socket, and so will not wake a selector."""
        beneath: int = self._socket.pending() if hasattr(self._socket, "pending") else 0
        return self._size - self._buffer.tell() + beneath

    def __getattr__(self, name: str) -> Any:
        return getattr(self._socket, name)
