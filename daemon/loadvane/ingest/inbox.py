"""The messages that have been read, but are not yet committed and acknowledged."""

import zlib

from paho.mqtt.client import MQTTMessage

from loadvane.clock import MINUTE, now
from loadvane.config.point import PointKind
from loadvane.config.settings import Settings
from loadvane.ingest.decoder import Decoder
from loadvane.ingest.feed import Sample
from loadvane.ingest.ledger import Delivery, Ledger
from loadvane.ingest.refusal import Reason, RefusalError
from loadvane.ingest.tally import Tally
from loadvane.store.database import Database, transaction
from loadvane.store.intake import add_receipts, births, last_receipts, update_births
from loadvane.store.points import points_of
from loadvane.store.problems import report_problems

# The connection would not have lived longer than this without its acknowledgements getting through.
_UNSURE_ACKS = 2 * MINUTE
_ADDS_UP = (PointKind.ENERGY, PointKind.COUNTER)


class Inbox:
    def __init__(self, settings: Settings, db: Database) -> None:
        stored = {site: points_of(db, site) for site in settings.sites}
        names = {site: [point.name for point in points] for site, points in stored.items()}
        self.tally = Tally()
        self.decoder = Decoder(settings, self.tally.add, names, births(db))
        self.ledger = Ledger(db)
        heard = (point.heard_at or 0 for points in stored.values() for point in points)
        self.ledger.listened_until = max(heard, default=0)
        self.is_catching_up = False
        self.messages = 0
        self.unacknowledged: list[int] = []
        self._db = db
        self._receipts: list[tuple[int, int, int]] = []
        self._earlier_receipts: dict[int, int] = {}

    def expect_redelivery(self) -> None:
        self._earlier_receipts = last_receipts(self._db, _UNSURE_ACKS)

    def receive(self, message: MQTTMessage) -> None:
        self.messages += 1
        if message.qos:
            self.unacknowledged.append(message.mid)
        delivery = Delivery.LIVE
        if message.retain:
            delivery = Delivery.RETAINED
        elif self.is_catching_up and message.qos:
            delivery = Delivery.QUEUED
        arrival, topic = now(), "a topic that is not UTF-8"
        try:
            topic = message.topic
            payload = bytes(message.payload)
            samples = self.decoder.decode(topic, payload, arrival, is_fresh=delivery is Delivery.LIVE)
        except Exception as error:
            # Left unacknowledged, it would come back after every restart, and stop all the others.
            self.tally.add(topic, RefusalError(Reason.UNREADABLE, type(error).__name__))
            return
        if message.qos and not message.retain and _would_count_twice(samples):
            digest = zlib.crc32(payload, zlib.crc32(topic.encode()))
            self._receipts.append((message.mid, digest, arrival))
            if message.dup and self._earlier_receipts.get(message.mid) == digest:
                return
        self.ledger.add(samples, arrival, delivery)

    def commit(self) -> int:
        """Make all that was received durable, and count the readings that were news."""
        changed_births = self.decoder.sparkplug.changed_births
        if not (self.ledger.unwritten or self._receipts or changed_births or self.tally.unsaved):
            return 0
        with transaction(self._db):
            stored = self.ledger.write(now())
            add_receipts(self._db, self._receipts)
            update_births(self._db, changed_births)
            report_problems(self._db, self.tally.unsaved.values())
        for saved in (self._receipts, changed_births, self.tally.unsaved):
            saved.clear()
        return stored


def _would_count_twice(samples: list[Sample]) -> bool:
    """An amount without a time would be added again, and a counter's old values would look like a reset."""
    return any(time is None and target.point.kind in _ADDS_UP for target, time, _ in samples)
