"""A connection to the broker that its owner drives, so that no other thread can die unnoticed."""

import selectors
import struct
import time
from collections.abc import Callable, Sequence
from threading import Event
from typing import Any

from paho.mqtt.client import ConnectFlags, MQTTMessage
from paho.mqtt.enums import MessageType
from paho.mqtt.reasoncodes import ReasonCode

from loadvane.broker import aim, make_client
from loadvane.config.mqtt import Mqtt
from loadvane.errors import LoadvaneError
from loadvane.ingest.read_ahead import ReadAhead

ANSWER_SECONDS = 10
_FILTERS_A_REQUEST = 8  # the most that some brokers take
_BYTES_A_TURN = 20_000
_ACKS_A_WRITE = 250  # within one segment: paho mishandles a WebSocket frame that is sent in part
_PUBACK = struct.Struct("!BBH")  # its type, the length of the rest, and the packet id
_HEADER_BYTES = 50  # about; it makes an empty message count too


class BrokerError(LoadvaneError):
    """The broker cannot be reached, has refused, or has gone."""


class Link:
    def __init__(
        self, mqtt: Mqtt, client_id: str, on_message: Callable[[MQTTMessage], None], *, persistent: bool
    ) -> None:
        self.client = client = make_client(mqtt, client_id, persistent=persistent)
        self.has_session = False
        self.refused: list[str] = []
        self.unanswered: dict[int | None, Sequence[str]] = {}  # the filters of each request, by its id
        self._mqtt, self.on_message = mqtt, on_message
        self._place = f"the broker at {mqtt.address.host}:{mqtt.address.port}"
        self._login_refusal: ReasonCode | None = None
        self._received = 0  # bytes
        aim(client, mqtt, persistent=persistent)
        client.on_connect, client.on_message = self._welcomed, self._receive
        client.on_subscribe = self._subscribed
        client.on_unsubscribe = self._unsubscribed

    def open(self, stop: Event | None = None) -> None:
        self.unanswered.clear()
        # With version "auto", the second greeting is in the other version.
        for _ in range(2 if self._mqtt.version == "auto" else 1):
            self._greet(stop or Event())
            if self.client.is_connected():
                return
            if self._login_refusal is not None and self._login_refusal != "Unsupported protocol version":
                raise BrokerError(f"The login was refused by {self._place}: {self._login_refusal}.")
        raise BrokerError(
            f"There was no MQTT answer from {self._place}. Check the scheme and port in mqtt.url, "
            "mqtt.version, and whether it wants a client certificate."
        )

    def close(self) -> None:
        self.client.disconnect()

    @property
    def refusal(self) -> str | None:
        return (
            f"The broker refused the subscription to {', '.join(self.refused):.500}."
            if self.refused
            else None
        )

    def subscribe(self, filters: Sequence[str], qos: int) -> None:
        self.refused = []
        for start in range(0, len(filters), _FILTERS_A_REQUEST):
            some = filters[start : start + _FILTERS_A_REQUEST]
            self.unanswered[self.client.subscribe([(each, qos) for each in some])[1]] = some

    def unsubscribe(self, filters: Sequence[str]) -> None:
        for each in filters:
            self.unanswered[self.client.unsubscribe(each)[1]] = [each]

    def start_round_trip(self) -> None:
        """Make a request that changes nothing, and that every broker answers in its turn."""
        self.unsubscribe([f"{self._mqtt.prefix}/round-trip"])

    def acknowledge(self, packets: Sequence[int]) -> None:
        """Many to a write, where paho's `ack` would make one for each."""
        for start in range(0, len(packets), _ACKS_A_WRITE):
            some = packets[start : start + _ACKS_A_WRITE]
            acks = b"".join([_PUBACK.pack(MessageType.PUBACK, 2, packet) for packet in some])
            self.client._packet_queue(MessageType.PUBACK, acks, some[-1], qos=1)

    def turn(self, seconds: float) -> bool:
        """Wait up to `seconds` for the broker, and take what it sent. False means that it was quiet."""
        was_busy = self._exchange(seconds)
        if not self.client.is_connected() or self.client.socket() is None:
            raise BrokerError(f"The connection to {self._place} was lost.")
        return was_busy

    def _greet(self, stop: Event) -> None:
        self._login_refusal = None
        try:
            self.client.reconnect()
        except OSError as error:
            reason = getattr(error, "verify_message", None) or error.strerror or error
            raise BrokerError(f"Cannot connect to {self._place}: {str(reason).rstrip('.')}.") from None
        if (socket := self.client.socket()) is not None:
            self.client._sock = ReadAhead(socket)
        deadline = time.monotonic() + ANSWER_SECONDS
        while self.client.socket() and not (self.client.is_connected() or stop.is_set()):
            if time.monotonic() > deadline:
                return
            self._exchange(0.2, budget=0)

    def _exchange(self, seconds: float, budget: int = _BYTES_A_TURN) -> bool:
        client = self.client
        socket: Any = client.socket()
        if socket is None:
            return False
        is_ready = hasattr(socket, "pending") and socket.pending() > 0
        if not is_ready:
            with selectors.PollSelector() as selector:
                selector.register(socket, selectors.EVENT_READ | client.want_write() * selectors.EVENT_WRITE)
                is_ready = bool(selector.select(seconds))
        limit = self._received + budget
        while is_ready:
            before = self._received
            if client.loop_read() or not before < self._received < limit:
                break
        if client.want_write():
            client.loop_write()
        client.loop_misc()
        return is_ready

    def _receive(self, _client: object, _data: object, message: MQTTMessage) -> None:
        self._received += len(message.payload) + _HEADER_BYTES
        self.on_message(message)

    def _welcomed(
        self, _client: object, _data: object, flags: ConnectFlags, code: ReasonCode, _: object
    ) -> None:
        self.has_session = flags.session_present
        self._login_refusal = code if code.is_failure else None

    def _unsubscribed(self, _client: object, _data: object, request: int, *_: object) -> None:
        self.unanswered.pop(request, None)

    def _subscribed(
        self, _client: object, _data: object, request: int, codes: list[ReasonCode], _: object
    ) -> None:
        filters = self.unanswered.pop(request, ())
        self.refused += [each for each, code in zip(filters, codes, strict=False) if code.is_failure]
