"""The threads that deliver alarms: one for MQTT and one for each route, so that none waits for another."""

from collections.abc import Callable
from threading import Event

from loadvane import clock
from loadvane.alarms.actions import AlarmAction
from loadvane.config.settings import Settings
from loadvane.errors import LoadvaneError
from loadvane.health import Health, Part
from loadvane.notify.acknowledger import Acknowledger
from loadvane.notify.alertmanager import AlertmanagerCourier
from loadvane.notify.backoff import Backoff
from loadvane.notify.channels import DeliveryError
from loadvane.notify.courier import Courier
from loadvane.notify.publisher import RECEIVER, Publisher, publish_pending
from loadvane.store.database import open_database, transaction
from loadvane.store.outbox import forget_receivers

POLL_SECONDS = 1.0


class RouteSender:
    def __init__(self, settings: Settings, route: str) -> None:
        self.name = f"route {route}"
        self._state_dir, self._courier = settings.state_dir, courier_for(settings, route)
        self._backoff = Backoff(self.name)
        self._sent = self._failures = 0

    def run(self, stop: Event) -> None:
        with open_database(self._state_dir) as db:
            while not stop.is_set():
                if self._backoff.is_due(clock.now()):
                    try:
                        self._sent += self._courier.deliver(db, clock.now())
                    except DeliveryError as error:
                        self._failures += 1
                        self._backoff.failed(f"Notices wait: {error}.", clock.now())
                    else:
                        self._backoff.succeeded()
                stop.wait(POLL_SECONDS)

    def health(self) -> Health:
        return Health(self._backoff.problem, {"notices_sent": self._sent, "notices_failed": self._failures})


def build_senders(settings: Settings, submit: Callable[[AlarmAction], str]) -> tuple[Publisher, list[Part]]:
    """The publisher, and all the parts to run, itself among them. A URL that cannot work is refused here."""
    publisher = Publisher(settings)
    parts: list[Part] = [publisher, *(RouteSender(settings, route) for route in settings.notify.routes)]
    if settings.notify.acknowledge_over_mqtt:
        parts.append(Acknowledger(settings, submit))
    return publisher, parts


def forget_former_routes(settings: Settings) -> None:
    """A route that comes back after months is a new one, and is not owed what it missed."""
    with open_database(settings.state_dir) as db, transaction(db):
        forget_receivers(db, keep=[RECEIVER, *(_receiver(settings, name) for name in settings.notify.routes)])


def deliver_pending(settings: Settings) -> list[str]:
    """One round, while no daemon runs. Returns the problems; what they held up stays in the outbox."""
    problems = []
    with open_database(settings.state_dir) as db:
        for route in settings.notify.routes:
            try:
                courier = courier_for(settings, route)
                while courier.deliver(db, clock.now(), hurry=True):
                    pass
            except LoadvaneError as error:
                problems.append(f"Route {route}: {error}")
    try:
        return problems + list(filter(None, [publish_pending(settings)]))
    except LoadvaneError as error:
        return [*problems, str(error)]


def courier_for(settings: Settings, route: str) -> Courier | AlertmanagerCourier:
    form = AlertmanagerCourier if settings.notify.routes[route].via == "alertmanager" else Courier
    return form(settings, route, _receiver(settings, route))


def _receiver(settings: Settings, route: str) -> str:
    return f"{settings.notify.routes[route].via} {route}"
