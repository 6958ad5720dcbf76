"""Send an alarm without the outbox, for when the database itself is what has failed."""

from queue import Empty, SimpleQueue
from secrets import token_hex

import msgspec
from paho.mqtt.reasoncodes import ReasonCode

from loadvane import clock
from loadvane.alarms.alarm import Event, event_record
from loadvane.broker import connect_in_background, hang_up, make_client
from loadvane.config.settings import Settings
from loadvane.errors import LoadvaneError
from loadvane.notify.backoff import Backoff
from loadvane.notify.channels import DeliveryError
from loadvane.notify.publisher import PATIENCE_SECONDS
from loadvane.notify.senders import courier_for
from loadvane.notify.topics import topic


class DirectDelivery:
    """One event, which each receiver gets once, however many attempts that takes."""

    def __init__(self, settings: Settings, event: Event) -> None:
        self._settings, self._event = settings, event
        self._waiting = {route: Backoff(route or "mqtt") for route in [*settings.notify.routes, None]}

    def attempt(self) -> None:
        for route, backoff in list(self._waiting.items()):
            if not backoff.is_due(clock.now()):
                continue
            try:
                if route is None:
                    self._publish()
                else:
                    courier_for(self._settings, route).send_directly(self._event.alarm, clock.now())
                # Alertmanager takes an alert that is not repeated to be over.
                if route is None or self._settings.notify.routes[route].via != "alertmanager":
                    del self._waiting[route]
            except LoadvaneError as error:
                backoff.failed(str(error), clock.now())

    def _publish(self) -> None:
        mqtt = self._settings.mqtt
        name = f"{mqtt.client_id}-once" if mqtt.client_id else f"lv-{token_hex(6)}-once"
        client = make_client(mqtt, name, persistent=False)
        record = event_record(self._event) | {"sequence": None, "replayed": False}
        answers: SimpleQueue[ReasonCode] = SimpleQueue()
        client.on_publish = lambda _client, _data, _mid, reason, _properties: answers.put(reason)
        # paho holds it until there is a connection.
        client.publish(
            topic(mqtt.prefix, self._event.alarm.site, "alarms"), msgspec.json.encode(record), qos=1
        )
        connect_in_background(client, mqtt, persistent=False)
        try:
            if (reason := answers.get(timeout=PATIENCE_SECONDS)).is_failure:
                raise DeliveryError(f"the broker refuses it: {reason}")
        except Empty:
            raise DeliveryError("the broker did not answer") from None
        finally:
            hang_up(client)
