"""systemd's notification protocol, sd_notify(3). Without systemd, nothing is sent."""

import os
import socket
from collections.abc import Callable
from contextlib import suppress
from threading import Event

from loadvane.health import Health

# systemd ignores the whole of a message that is over 4,096 bytes, its READY=1 included.
_STATUS_BYTES = 1000


def status(text: str) -> str:
    return "STATUS=" + text.encode(errors="replace")[:_STATUS_BYTES].decode(errors="ignore")


def notify(*lines: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.settimeout(1)
            channel.sendto("\n".join(lines).encode(), "\0" + address[1:] if address[0] == "@" else address)


class Watchdog:
    name = "watchdog"

    def __init__(self, is_progressing: Callable[[], bool]) -> None:
        self._is_progressing = is_progressing
        is_ours = os.environ.get("WATCHDOG_PID") in (None, str(os.getpid()))
        microseconds = os.environ.get("WATCHDOG_USEC")
        self._seconds = int(microseconds) / 4e6 if microseconds and is_ours else None

    def health(self) -> Health:
        return Health()

    def run(self, stop: Event) -> None:
        while not stop.wait(self._seconds):
            if self._is_progressing():
                notify("WATCHDOG=1")
