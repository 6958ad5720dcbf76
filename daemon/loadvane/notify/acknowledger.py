"""Take acknowledgements from MQTT, for sites that opt in."""

from collections.abc import Callable
from contextlib import suppress
from queue import Empty, Full, Queue
from threading import Event
from typing import Any

import msgspec
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.reasoncodes import ReasonCode

from loadvane import clock
from loadvane.alarms.actions import AlarmAction, Verb, check_action
from loadvane.broker import check_thread, connect_in_background, hang_up, make_client
from loadvane.config.settings import Settings
from loadvane.errors import ActionError
from loadvane.health import Health
from loadvane.notify.publisher import POLL_SECONDS, client_name
from loadvane.notify.topics import topic
from loadvane.store.alarms import actions_on
from loadvane.store.database import Database, open_database, transaction
from loadvane.store.problems import Problem, report_problems

MOST_WAITING, MOST_BYTES = 1000, 10_000


class _Command(msgspec.Struct):
    id: str
    who: str = ""
    comment: str = ""


class Acknowledger:
    """It has its own thread and connection, because it waits for the pipeline and alarms must not."""

    name = "acknowledger"

    def __init__(self, settings: Settings, submit: Callable[[AlarmAction], str]) -> None:
        self._settings, self._submit = settings, submit
        self._sites = {topic(settings.mqtt.prefix, site, "alarms", "ack"): site for site in settings.sites}
        self._commands: Queue[MQTTMessage] = Queue(MOST_WAITING)
        self._problem: str | None = "Not yet subscribed to acknowledgements."
        self._client = client = make_client(settings.mqtt, client_name(settings, "ack"), persistent=False)
        client.on_connect = self._on_connect
        client.on_subscribe, client.on_message = self._on_subscribe, self._on_message

    def run(self, stop: Event) -> None:
        with open_database(self._settings.state_dir) as db:
            connect_in_background(self._client, self._settings.mqtt, persistent=False)
            try:
                while not stop.is_set():
                    check_thread(self._client)
                    with suppress(Empty):
                        self._obey(db, self._commands.get(timeout=POLL_SECONDS))
            finally:
                hang_up(self._client)

    def health(self) -> Health:
        return Health(self._problem)

    def _on_connect(self, client: Client, *_: Any) -> None:
        client.subscribe([(name, 1) for name in self._sites])

    def _on_subscribe(
        self, _client: Client, _data: Any, _mid: int, reasons: list[ReasonCode], _: Any
    ) -> None:
        refusals = (f"The broker refuses to pass on acknowledgements: {r}." for r in reasons if r.is_failure)
        self._problem = next(refusals, None)

    def _on_message(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        # A retained command is an old one, which would be obeyed again at every start.
        if not message.retain and 0 < len(message.payload) <= MOST_BYTES:
            with suppress(Full):
                self._commands.put_nowait(message)

    def _obey(self, db: Database, message: MQTTMessage) -> None:
        try:
            site, text = self._sites.get(message.topic, ""), message.payload.decode().strip()
            command = msgspec.json.decode(text, type=_Command) if text.startswith("{") else _Command(text)
            who = f"{command.who} (MQTT)" if command.who else "MQTT"
            wish = AlarmAction(Verb.ACKNOWLEDGE, site, who=who, comment=command.comment)
            check_action(wish, clock.now())
            (action,) = actions_on(db, [command.id], wish)
            if action.site != site:
                raise ActionError(f"Alarm {action.alarms[0]} belongs to another site.")
            self._submit(action)
        except (ActionError, msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            with transaction(db):
                report_problems(db, [Problem(message.topic, "refused command", 1, clock.now(), str(error))])
