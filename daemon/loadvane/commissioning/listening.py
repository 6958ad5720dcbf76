"""Listen to a broker for a while, leaving no session and publishing nothing."""

import secrets
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress

from paho.mqtt.client import MQTTMessage

from loadvane.config.mqtt import Mqtt
from loadvane.ingest.link import Link

_LEAST_SECONDS = 1  # for refusals and retained messages to come


def listen(
    mqtt: Mqtt,
    filters: Sequence[str],
    seconds: float,
    hear: Callable[[str, bytes, bool], None],
    has_enough: Callable[[], bool] = lambda: False,
) -> str | None:
    """`hear` gets each topic, payload, and whether it was retained. Returns what the broker refused."""

    def receive(message: MQTTMessage) -> None:
        with suppress(UnicodeDecodeError):  # paho raises it for a topic that is not text
            hear(message.topic, bytes(message.payload), message.retain)

    # Never the daemon's id: the broker would throw the daemon off, and drop its backlog.
    with closing(Link(mqtt, f"loadvane-t{secrets.token_hex(6)}", receive, persistent=False)) as link:
        link.open()
        link.subscribe(filters, qos=0)
        began = time.monotonic()
        with suppress(KeyboardInterrupt):  # Ctrl-C ends the wait, and keeps what was heard
            while (waited := time.monotonic() - began) < seconds:
                link.turn(0.1)
                if waited > _LEAST_SECONDS and (len(link.refused) == len(filters) or has_enough()):
                    break
        return link.refusal
