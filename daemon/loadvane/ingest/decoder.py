"""Route a message to the points that want it, and decode it once for all of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from loadvane.config.settings import Settings
from loadvane.errors import SettingsError
from loadvane.ingest.feed import Feed, Report, Sample
from loadvane.ingest.formats.line import read_lines
from loadvane.ingest.formats.senml import read_senml
from loadvane.ingest.formats.sparkplug import Sparkplug, lifecycle_topics, node_topics
from loadvane.ingest.formats.text import read_bare, read_json, says_offline
from loadvane.ingest.formats.udmi import Udmi, events_topic, state_topic
from loadvane.ingest.refusal import Reason, RefusalError
from loadvane.ingest.taps import Tap, take
from loadvane.ingest.topics import FilterIndex, disjoint

MAX_PAYLOAD = 1_000_000
MAX_TOPIC = 1000
_CACHED_ROUTES = 50_000


@dataclass(slots=True)
class _Route:
    topic: str  # one copy for all its messages, which is then compared at no cost
    taps: dict[str, list[Tap]] = field(default_factory=dict)  # by the form of the payload
    availability: tuple[Tap, ...] = ()
    is_udmi_state: bool = False
    is_sparkplug: bool = False
    is_sparkplug_wanted: bool = False  # and not only counted in its node's sequence
    # Its taps again, if all that happens is that they read JSON. Reaching them here saves cache misses.
    json_only: tuple[Tap, ...] = ()


class Decoder:
    def __init__(
        self,
        settings: Settings,
        report: Report,
        stored_names: Mapping[str, Sequence[str]] | None = None,
        births: Mapping[str, bytes] | None = None,
    ) -> None:
        self.feeds = [
            Feed(site_name, site, name, (stored_names or {}).get(site_name, ()))
            for site_name, site in settings.sites.items()
            for name, point in site.points.items()
            if point.topic
        ]
        self.sparkplug = Sparkplug(births or {})
        self._udmi = Udmi()
        self._report = report
        self._own_prefix = settings.mqtt.prefix + "/"
        self._index = FilterIndex[tuple[str, Feed]]()
        self._routes: dict[str, _Route] = {}
        self.filters = disjoint(topic for feed in self.feeds for topic in self._enlist(feed))

    def decode(self, topic: str, payload: bytes, now: int, *, is_fresh: bool = True) -> list[Sample]:
        """What is wrong is reported, and costs nothing else. A message that waited is not fresh."""
        samples: list[Sample] = []
        if len(payload) > MAX_PAYLOAD or len(topic) > MAX_TOPIC:
            detail = f"the limits are {MAX_PAYLOAD:,} bytes of payload and {MAX_TOPIC:,} characters of topic"
            self._report(topic, RefusalError(Reason.TOO_LARGE, detail))
            return samples
        route = self._route(topic)
        if route.json_only:
            try:
                take(route.json_only, route.topic, read_json(payload), now, samples, self._report)
            except RefusalError as refusal:
                self._report(topic, refusal)
            return samples
        for form, taps in route.taps.items():
            try:
                if form != "sparkplug":
                    decoded = self._read(form, topic, payload, now if is_fresh else None)
                    take(taps, route.topic, decoded, now, samples, self._report)
            except RefusalError as refusal:
                self._report(topic, refusal)
        if route.is_sparkplug or route.is_udmi_state or route.availability:
            try:
                self._follow_source(route, topic, payload, now, samples)
            except RefusalError as refusal:
                self._report(topic, refusal)
        return samples

    def feeds_on(self, topic: str) -> list[Feed]:
        return [tap.feed for taps in self._route(topic).taps.values() for tap in taps]

    def _read(self, form: str, topic: str, payload: bytes, received: int | None) -> Any:
        match form:
            case "json":
                return read_json(payload)
            case "bare":
                return read_bare(payload)
            case "line":
                return read_lines(payload, partial(self._report, topic))
            case "senml":
                return read_senml(payload, received)
            case _:
                return self._udmi.read_events(topic, payload)

    def _follow_source(
        self, route: _Route, topic: str, payload: bytes, now: int, samples: list[Sample]
    ) -> None:
        """Read a message that speaks for the points on other topics."""
        if route.is_sparkplug:
            report = partial(self._report, topic)
            sources = self.sparkplug.read(topic, payload, report, is_wanted=route.is_sparkplug_wanted)
            for source, metrics in sources.items():
                taps = self._route(source).taps.get("sparkplug", [])
                take(taps, source, metrics, now, samples, self._report)
        if route.is_udmi_state:
            source, metrics = events_topic(topic), self._udmi.read_state(topic, payload)
            take(self._route(source).taps.get("udmi", []), source, metrics, now, samples, self._report)
        if route.availability and says_offline(payload):
            for tap in route.availability:
                samples += tap.feed.offline(tap.names)

    def _enlist(self, feed: Feed) -> list[str]:
        topic = feed.point.topic or ""
        roles = [(topic, "data")]
        if feed.form == "sparkplug":
            roles += [(each, "sparkplug") for each in (topic, *lifecycle_topics(topic))]
            roles += [(each, "sparkplug sequence") for each in node_topics(topic)]
        if feed.form == "udmi":
            roles.append((state_topic(topic), "udmi state"))
        if feed.point.availability:
            roles.append((feed.point.availability, "availability"))
        for each, role in roles:
            if each.startswith(self._own_prefix):
                raise SettingsError(
                    f'Wrong settings in sites.{feed.site_name}.points.{feed.name}: "{each}" is among the '
                    "topics that loadvane publishes, and never reads. Change mqtt.prefix."
                )
            self._index.add(each, (role, feed))
        return [each for each, _ in roles]

    def _route(self, topic: str) -> _Route:
        if route := self._routes.get(topic):
            return route
        if len(self._routes) >= _CACHED_ROUTES:
            self._routes.clear()
        route = self._routes[topic] = _Route(topic)
        for (role, feed), names in () if topic.startswith(self._own_prefix) else self._index.find(topic):
            if role == "data":
                route.taps.setdefault(feed.form, []).append(Tap(feed, names))
            elif role == "availability":
                route.availability += (Tap(feed, names),)
            route.is_sparkplug |= role.startswith("sparkplug")
            route.is_sparkplug_wanted |= role == "sparkplug"
            route.is_udmi_state |= role == "udmi state"
        speaks_for_others = route.is_sparkplug or route.is_udmi_state or route.availability
        if list(route.taps) == ["json"] and not speaks_for_others:
            route.json_only = tuple(route.taps["json"])
        return route
