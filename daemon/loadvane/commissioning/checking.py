"""Try the settings against the broker and InfluxDB, and say what each point would read."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from loadvane.clock import now
from loadvane.commissioning.listening import listen
from loadvane.config.settings import Settings
from loadvane.errors import StateError
from loadvane.influx.client import probe
from loadvane.ingest.decoder import Decoder
from loadvane.ingest.feed import Feed
from loadvane.ingest.link import BrokerError
from loadvane.ingest.refusal import Reason, RefusalError
from loadvane.ingest.topics import as_filter, overlap
from loadvane.store.database import open_database
from loadvane.store.intake import births


@dataclass
class PointCheck:
    site: str
    point: str
    unit: str
    value: float | None = None
    time: int | None = None
    note: str = ""


@dataclass
class Checkup:
    connections: dict[str, str | None]  # the problem with each, if any
    points: list[PointCheck]

    @property
    def has_passed(self) -> bool:
        return not any(self.connections.values()) and all(each.value is not None for each in self.points)


def check_settings(settings: Settings, filters: Sequence[str], seconds: float) -> Checkup:
    """With `filters`, only the points on those topics are tried."""
    trial = _Trial(settings, filters)
    connections: dict[str, str | None] = {}
    silence = f"nothing was published there in {seconds:g} s; check it, or give more --seconds"
    if trial.feeds:
        try:
            wanted = filters or trial.decoder.filters
            connections["MQTT"] = listen(settings.mqtt, wanted, seconds, trial.hear, trial.has_enough)
        except BrokerError as error:
            connections["MQTT"], silence = str(error), "the broker could not be heard"
    if settings.influxdb:
        connections["InfluxDB"] = probe(settings.influxdb)
    return Checkup(connections, trial.results(silence))


class _Trial:
    def __init__(self, settings: Settings, filters: Sequence[str]) -> None:
        self._refusals: list[RefusalError] = []
        self.decoder = Decoder(
            settings, lambda _, each: self._refusals.append(each), births=_births(settings)
        )
        self.feeds = [
            feed
            for feed in self.decoder.feeds
            if not filters or any(overlap(as_filter(feed.point.topic or ""), each) for each in filters)
        ]
        self._read: dict[tuple[str, str], PointCheck] = {}
        self._faults: dict[Feed, RefusalError] = {}

    def hear(self, topic: str, payload: bytes, is_retained: bool) -> None:
        for target, time, value in self.decoder.decode(topic, payload, now(), is_fresh=not is_retained):
            note = ""
            if value is None:
                note = "a gap: it is offline, or of bad quality"
            elif is_retained and time is None:
                note = "retained, and without a time; only new messages will be stored"
            key = target.site, target.name
            self._read[key] = PointCheck(*key, target.point.unit, value, time, note)
        for feed in self.decoder.feeds_on(topic):
            own = (each for each in self._refusals if each.entry in (None, (feed.site_name, feed.name)))
            if refusal := next(own, None):
                self._faults[feed] = refusal
            elif feed not in self._faults:
                detail = f'messages came, but none had "{feed.point.value}"'
                detail += " and fitted where" if feed.point.where else ""
                self._faults[feed] = RefusalError(Reason.NO_VALUE, detail)
        self._refusals.clear()

    def has_enough(self) -> bool:
        """A template may always have more points to come."""
        return all((feed.site_name, feed.name) in self._read for feed in self.feeds)

    def results(self, silence: str) -> list[PointCheck]:
        results = []
        for feed in self.feeds:
            keys = ((feed.site_name, name) for name in sorted(feed.targets))
            read, fault = [self._read[key] for key in keys if key in self._read], self._faults.get(feed)
            if not read:
                note = str(fault) if fault else f"{feed.point.topic}: {silence}"
                read = [PointCheck(feed.site_name, feed.name, feed.point.unit, note=note)]
            elif fault and fault.reason is not Reason.NO_VALUE:
                read[0].note = "; ".join(filter(None, (read[0].note, f"also seen: {fault}")))
            results += read
        return results


def _births(settings: Settings) -> dict[str, bytes]:
    """The Sparkplug births that the daemon has seen, if it has run and this user may read its state."""
    with suppress(StateError, OSError):
        if any(settings.state_dir.glob("*.db")):
            with open_database(settings.state_dir) as db:
                return births(db)
    return {}
