"""Clients of the broker, with its login, TLS, transport and protocol version."""

import ssl
import time
from contextlib import suppress

from paho.mqtt.client import Client, MQTTMessage, MQTTv5, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties, VariableByteIntegers

from loadvane.config.mqtt import Mqtt
from loadvane.errors import SettingsError

KEEPALIVE_SECONDS = 30
MAX_RETRY_SECONDS = 10
SESSION_SECONDS = 30 * 24 * 3600
# Mosquitto's default of 20 unacknowledged messages would mean a commit for every 20.
RECEIVE_MAXIMUM = 60_000
_GREETING_SECONDS = 3
_DUP, _RETAIN = 0b1000, 0b1
_WRONG_VERSION = (b"\x01", b"\x84")


class _Client(Client):
    def _handle_publish(self) -> MQTTErrorCode:
        """As paho's, but MQTT 5's properties are skipped. None is used, and paho spends more on them than on
        all the rest. It also refuses a byte order mark in one, so such a message would come back for ever.
        """
        header, packet = self._in_packet["command"], bytes(self._in_packet["packet"])
        qos, topic_end = header >> 1 & 0b11, 2 + int.from_bytes(packet[:2])
        start = topic_end + (2 if qos else 0)
        if qos > 1 or len(packet) <= start:  # never asked for, or empty, or cut short
            return super()._handle_publish()
        message = MQTTMessage(int.from_bytes(packet[topic_end:start]), packet[2:topic_end])
        if self._protocol == MQTTv5:
            start += sum(VariableByteIntegers.decode(packet[start:]))  # type: ignore[no-untyped-call]
        message.dup, message.qos, message.retain = bool(header & _DUP), qos, bool(header & _RETAIN)
        message.payload = packet[start:]
        # No client has callbacks by topic, and paho's search for them leaves garbage for the collector.
        if self._on_message:
            with self._in_callback_mutex:
                self._on_message(self, self._userdata, message)
        if qos and not self._manual_ack:
            return self._send_puback(message.mid)
        return MQTTErrorCode.MQTT_ERR_SUCCESS


class _EitherVersion(_Client):
    """Tries the other version when a greeting is not understood, as paho does from 3.1.1 to 3.1."""

    _greeted_at: float | None = None

    def reconnect(self) -> MQTTErrorCode:
        if self._greeted_at is not None:
            self._protocol = MQTTv311 if self.protocol == MQTTv5 else MQTTv5
        self._greeted_at = None
        result = super().reconnect()
        self._greeted_at = time.monotonic()
        return result

    def loop_misc(self) -> MQTTErrorCode:
        # Some older brokers misread a version 5 greeting, and wait for the rest of it for ever.
        waited = time.monotonic() - self._greeted_at if self._greeted_at else 0
        if waited > _GREETING_SECONDS and self.protocol == MQTTv5:
            return self._loop_rc_handle(MQTTErrorCode.MQTT_ERR_CONN_LOST)
        return super().loop_misc()

    def _handle_connack(self) -> MQTTErrorCode:
        if self._in_packet["packet"][1:2] not in _WRONG_VERSION:
            self._greeted_at = None
        return super()._handle_connack()


def make_client(mqtt: Mqtt, client_id: str, *, persistent: bool) -> Client:
    """A client that is yet to connect. A persistent one's messages wait at the broker while it is away."""
    address = mqtt.address
    client = (_EitherVersion if mqtt.version == "auto" else _Client)(
        CallbackAPIVersion.VERSION2,
        client_id,
        protocol=MQTTv311 if mqtt.version == "3.1.1" else MQTTv5,
        transport="websockets" if address.is_websocket else "tcp",
    )
    # paho's constructor refuses this beside MQTT 5, but 3.1.1 may yet be spoken.
    client._clean_session = not persistent
    client.reconnect_delay_set(1, MAX_RETRY_SECONDS)
    client.ws_set_options(address.path)
    if mqtt.username is not None:
        client.username_pw_set(mqtt.username, mqtt.password.read() if mqtt.password else None)
    if address.is_tls:
        client.tls_set_context(_tls_context(mqtt))
    return client


def aim(client: Client, mqtt: Mqtt, *, persistent: bool) -> None:
    """Say where `client.reconnect()` is to connect."""
    properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
    properties.ReceiveMaximum = RECEIVE_MAXIMUM
    properties.SessionExpiryInterval = SESSION_SECONDS if persistent else 0
    host, port, *_ = mqtt.address
    client.connect_async(host, port, KEEPALIVE_SECONDS, clean_start=not persistent, properties=properties)


def connect_in_background(client: Client, mqtt: Mqtt, *, persistent: bool) -> None:
    """Connect, and keep reconnecting, on a thread of paho's."""
    aim(client, mqtt, persistent=persistent)
    client.loop_start()


def hang_up(client: Client) -> None:
    client.disconnect()
    with suppress(AttributeError):  # paho's thread may end between its look at it and its wait for it
        client.loop_stop()


def check_thread(client: Client) -> None:
    """An exception ends paho's thread, and leaves the client looking connected."""
    if client._thread is None:
        raise RuntimeError("the MQTT client's thread has died")


def _tls_context(mqtt: Mqtt) -> ssl.SSLContext:
    place = f"mqtt.ca_file {mqtt.ca_file}"
    try:
        context = ssl.create_default_context(cafile=mqtt.ca_file)
        if mqtt.cert_file:
            place = f"mqtt.cert_file {mqtt.cert_file} and its key"
            # With no password at all, OpenSSL would wait for one at the terminal.
            context.load_cert_chain(mqtt.cert_file, mqtt.key_file, password="")
    except OSError as error:
        raise SettingsError(f"Cannot use {place}: {error.strerror}. It should be unencrypted PEM.") from None
    return context
