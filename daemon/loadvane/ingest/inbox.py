"""The messages that have been read, but are not yet committed and acknowledged."""

import zlib

from paho.mqtt.client import MQTTMessage

from loadvane.clock import MINUTE, boot_id, now
from loadvane.config.point import PointKind
from loadvane.config.settings import Settings
from loadvane.ingest.decoder import Decoder
from loadvane.ingest.feed import Sample
from loadvane.ingest.ledger import Delivery, Ledger
from loadvane.ingest.refusal import Reason, RefusalError
from loadvane.ingest.tally import Tally
from loadvane.ingest.times import MAX_AHEAD
from loadvane.store import intake as stored
from loadvane.store.database import Database, transaction
from loadvane.store.points import points_of
from loadvane.store.problems import report_problems

# The connection would not have lived longer than this without its acknowledgements getting through.
_UNSURE_ACKS = 2 * MINUTE
_ADDS_UP = (PointKind.ENERGY, PointKind.COUNTER)
_PRESENCE_EVERY = 5 * MINUTE
_OUTAGE = 15 * MINUTE
_EARLY_AT_ONCE = 2000


class Inbox:
    def __init__(self, settings: Settings, db: Database) -> None:
        known = {site: points_of(db, site) for site in settings.sites}
        names = {site: [point.name for point in points] for site, points in known.items()}
        self.tally = Tally()
        self.decoder = Decoder(settings, self._refuse, names, stored.births(db))
        self.ledger = Ledger(db)
        heard = [point.heard_at or 0 for points in known.values() for point in points]
        presence = stored.last_presence(db)
        self.ledger.listened_until = min(max([*heard, presence.time if presence else 0]), now())
        self.early_in_a_row = 0  # messages dated in the future, since the last that had a likely time
        self.is_catching_up = False
        self.messages = 0  # since the intake last took their count
        self.counted_bad = 0  # how much of the tally it has taken
        self.unacknowledged: list[int] = []
        self._db, self._settings, self._presence_at = db, settings, 0
        self._is_early = False
        self._early: list[tuple[int, str, bytes]] = []
        self._receipts: list[tuple[int, int, int]] = []
        self._earlier_receipts: dict[int, int] = {}

    def expect_redelivery(self) -> None:
        self._earlier_receipts = stored.last_receipts(self._db, _UNSURE_ACKS)

    def receive(self, message: MQTTMessage) -> None:
        self.messages += 1
        if message.qos:
            self.unacknowledged.append(message.mid)
        delivery = Delivery.LIVE
        if message.retain:
            delivery = Delivery.RETAINED
        elif self.is_catching_up and message.qos:
            delivery = Delivery.QUEUED
        arrival, topic, self._is_early = now(), "a topic that is not UTF-8", False
        try:
            topic = message.topic
            payload = bytes(message.payload)
            samples = self.decoder.decode(topic, payload, arrival, is_fresh=delivery is Delivery.LIVE)
        except Exception as error:
            # Left unacknowledged, it would come back after every restart, and stop all the others.
            self.tally.add(topic, RefusalError(Reason.UNREADABLE, type(error).__name__))
            return
        if self._is_early:
            self._early.append((arrival, topic, payload))
            self.early_in_a_row += 1
        elif self.early_in_a_row and any(time is not None for _, time, _ in samples):
            self.early_in_a_row = 0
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
            news = self.ledger.write(now())
            stored.add_receipts(self._db, self._receipts)
            stored.keep_early_messages(self._db, self._early)
            stored.update_births(self._db, changed_births)
            report_problems(self._db, self.tally.unsaved.values())
        for saved in (self._receipts, self._early, changed_births, self.tally.unsaved):
            saved.clear()
        return news

    def note_listening(self, *, is_last: bool = False) -> None:
        """All that was sent until now has been committed."""
        present, ledger = now(), self.ledger
        if present < ledger.listened_until - MAX_AHEAD:
            return  # the clock was set back, which the stored time is there to reveal
        was_away = present - ledger.listened_until > _OUTAGE
        if was_away or is_last or abs(present - self._presence_at) > _PRESENCE_EVERY:
            with transaction(self._db):
                ledger.end_held_values(self._held_points() if was_away else (), present)
                stored.note_presence(self._db, stored.Presence(present, boot_id()))
            self._presence_at = present
        ledger.listened_until = present

    def reread_early(self, jump: int) -> int:
        """The clock was behind by `jump`, so what seemed to be from the future may not have been."""
        news, position = self.commit(), 0  # some may still be waiting for their commit
        while messages := stored.early_messages(self._db, position, _EARLY_AT_ONCE):
            settled = []
            for position, arrival, topic, payload in messages:
                self._is_early, true_arrival = False, min(arrival + jump, now())
                samples = self.decoder.decode(topic, payload, true_arrival, is_fresh=False)
                # Those without a time were stored when they came.
                self.ledger.add([s for s in samples if s[1] is not None], true_arrival, Delivery.QUEUED)
                settled += [] if self._is_early else [position]
            news += self.commit()
            with transaction(self._db):
                stored.forget_early_messages(self._db, settled)
        self.early_in_a_row = 0
        return news

    def _refuse(self, subject: str, refusal: RefusalError) -> None:
        self._is_early |= refusal.reason is Reason.FUTURE
        self.tally.add(subject, refusal)

    def _held_points(self) -> list[int]:
        return [
            own.id
            for name, site in self._settings.sites.items()
            for own in points_of(self._db, name)
            if own.heard_at and (point := site.point(own.name)) and point.on_change
        ]


def _would_count_twice(samples: list[Sample]) -> bool:
    """An amount without a time would be added again, and a counter's old values would look like a reset."""
    return any(time is None and target.point.kind in _ADDS_UP for target, time, _ in samples)
