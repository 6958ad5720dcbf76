"""Tell an outside monitor that all is well, so that it notices when the gateway itself has died."""

from collections.abc import Callable
from threading import Event

from loadvane.config import operations
from loadvane.health import Health
from loadvane.notify.channels import DeliveryError, Endpoint

# A daemon that keeps dying soon after its start must not look alive.
FIRST_AFTER_SECONDS = 60


class Heartbeat:
    name = "heartbeat"

    def __init__(self, section: operations.Heartbeat, is_watching: Callable[[], bool]) -> None:
        self._endpoint = Endpoint("heartbeat", section, section.url)
        self._seconds, self._is_watching = section.every.total_seconds(), is_watching
        self._problem: str | None = None

    def health(self) -> Health:
        return Health(self._problem)

    def run(self, stop: Event) -> None:
        wait = soon = min(self._seconds, FIRST_AFTER_SECONDS)
        while not stop.wait(wait):
            wait = soon
            if self._is_watching():
                try:
                    self._endpoint.request("GET")
                    self._problem, wait = None, self._seconds
                except DeliveryError as error:
                    self._problem = f"The heartbeat does not get through: {error}."
