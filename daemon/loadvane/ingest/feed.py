"""One entry under a site's points: what it takes from a decoded payload, and for which point."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from loadvane.config.point import Point
from loadvane.config.site import Site
from loadvane.config.source import PLACEHOLDER, split_path
from loadvane.errors import SettingsError
from loadvane.ingest.paths import ABSENT, Scopes, Walk
from loadvane.ingest.refusal import Reason, RefusalError, quoted
from loadvane.ingest.times import shared_clock
from loadvane.ingest.topics import MAX_NAME, Names, Pattern, fill
from loadvane.ingest.values import NumberReader, as_word, scaled


@dataclass(slots=True, eq=False)
class Target:
    """A point that readings go to."""

    site: str
    name: str
    point: Point
    names: Names = field(default_factory=dict)
    topic: str | None = None  # that it was last read from
    stated_time: int = 0  # of its last reading that had one


Sample = tuple[Target, int | None, float | None]  # with no time it is "on arrival"; with no value, a gap
Report = Callable[[str, RefusalError], None]  # takes the topic, or site/point
_shared_path = lru_cache(maxsize=1024)(split_path)  # one copy stays in the processor's cache


class Feed:
    def __init__(self, site_name: str, site: Site, name: str, stored_names: Iterable[str]) -> None:
        self.site_name, self.name, self.point = site_name, name, site.points[name]
        self.form = "bare" if self.point.value is None else self.point.payload_format
        self.targets: dict[str, Target] = {}
        self._site = site
        self._numbers = NumberReader(self.point)
        self._good = {as_word(quality).casefold() for quality in self.point.good}
        self._is_template = bool(PLACEHOLDER.search(name))
        try:
            self._check_placeholders()
            self._plan_paths()
        except ValueError as error:
            raise SettingsError(f"Wrong settings in sites.{site_name}.points.{name}: {error}.") from None
        for known in stored_names if self._is_template else [name]:
            if site.point(known) is self.point:
                self.targets[known] = Target(site_name, known, self.point)

    def take(
        self, topic: str, payload: Any, names: Names, now: int, out: list[Sample], report: Report
    ) -> bool:
        """Add the payload's samples to `out`. False means that it lacked a value that it should have had."""
        is_explained = self.point.partial or self.form != "json"
        for scopes, found in self._walk.over(payload, names):
            selected = self._select(scopes, found) if self._where else found
            if selected is None:
                is_explained = True
            elif (stated := self._value.look(scopes, selected)) is not ABSENT:
                is_explained = True
                name = fill(self.name, selected) if self._is_template else self.name
                try:
                    if target := self.targets.get(name) or self._new_target(name):
                        sample = self._sample(target, stated, scopes, selected, now)
                        if target.topic == topic or self._adopt(target, sample, topic, selected, report):
                            out.append(sample)
                except RefusalError as refusal:
                    detail = f"{name:.{MAX_NAME}}: {refusal.detail}"
                    report(topic, RefusalError(refusal.reason, detail, (self.site_name, self.name)))
        return is_explained

    def target_named(self, names: Names) -> Target | None:
        return self.targets.get(fill(self.name, names))

    def offline(self, names: Names) -> list[Sample]:
        """A gap for each point that an availability topic with these names speaks for."""
        if target := self.target_named(names):
            return [(target, None, None)]
        return [(each, None, None) for each in self.targets.values() if names.items() <= each.names.items()]

    def _select(self, scopes: Scopes, names: Names) -> Names | None:
        found: Names | None = names
        for place, pattern in self._where:
            if found is not None:
                stated = place.look(scopes, found)
                found = (
                    pattern.match(as_word(stated), found) if isinstance(stated, str | int | float) else None
                )
        return found

    def _sample(self, target: Target, stated: object, scopes: Scopes, names: Names, now: int) -> Sample:
        time = self.clock.read(scopes, names, now, target.stated_time) if self.clock else None
        target.stated_time = time or target.stated_time
        if self._quality is not None:
            quality = self._quality.look(scopes, names)
            if quality is not ABSENT and as_word(quality).casefold() not in self._good:
                return target, time, None
        number, unit = self._numbers.read(stated)
        if number is None:
            return target, time, None
        if self._unit is not None and isinstance(stated_unit := self._unit.look(scopes, names), str):
            unit = stated_unit or unit
        return target, time, scaled(number, unit, target.point)

    def _new_target(self, name: str) -> Target | None:
        point = self._site.point(name) if len(name) <= MAX_NAME and name.isprintable() else None
        if point is None:
            raise RefusalError(Reason.NO_POINT, f"a name has to be printable, and at most {MAX_NAME} long")
        if name in self._site.named_points:
            # An entry of its own overrides the template: wholly if it has a topic, or else how it is kept.
            return None if point.topic or point.is_virtual else Target(self.site_name, name, point)
        if point is not self.point:
            raise RefusalError(Reason.NO_POINT, f'an earlier template fits it too; put "{self.name}" first')
        if len(self.targets) >= self.point.max_points:
            raise RefusalError(Reason.NO_POINT, f'"{self.name}" has max_points = {self.point.max_points}')
        return Target(self.site_name, name, point)

    def _adopt(self, target: Target, sample: Sample, topic: str, names: Names, report: Report) -> bool:
        if sample[2] is None and target.name not in self.targets:
            return False  # only a number makes a point
        if target.topic is not None:
            detail = f"{quoted(target.topic)} and {quoted(topic)}; a template would keep them apart"
            report(
                f"{target.site}/{target.name}",
                RefusalError(Reason.SEVERAL_TOPICS, detail, (self.site_name, self.name)),
            )
        target.topic, target.names = topic, names
        self.targets[target.name] = target
        return True

    def _plan_paths(self) -> None:
        point, name = self.point, self.point.value or ""
        value: Sequence[str]
        time: Sequence[str] | None
        unit: Sequence[str] | None
        if self.form in ("json", "bare"):
            value = _shared_path(name) if name else ()
            time, unit = (split_path(path) if path else None for path in (point.time, point.unit_from))
            where = {split_path(path): wanted for path, wanted in point.where.items()}
        elif self.form == "line":
            value, time, unit = ("*", "fields", name), ("*", "time"), None
            where = {("*", "tags", tag): wanted for tag, wanted in point.where.items()}
        else:
            value, time, unit, where = (name, "*", "value"), (name, "*", "time"), (name, "*", "unit"), {}
        self._walk = walk = Walk(value)
        self._value = walk.place(value)
        zone = point.time_zone or self._site.timezone
        self.clock = shared_clock(point.time, walk.place(time), point.time_format, zone) if time else None
        self._unit = walk.place(unit) if unit else None
        self._quality = walk.place(split_path(point.quality)) if point.quality else None
        self._where = [(walk.place(path), Pattern(as_word(wanted))) for path, wanted in where.items()]
        varies = self._value.scope or (self.clock and self.clock.place.has_placeholders)
        is_plain = not (varies or where or unit or point.quality or point.gaps or point.states)
        # The keys to its value, if they are fixed and a number there needs nothing but its multiplier.
        self.plain_keys = self._value.keys if is_plain else ()

    def _check_placeholders(self) -> None:
        point = self.point
        needed = _placeholders(self.name)
        given = _placeholders(point.topic, point.value, *map(as_word, point.where.values()))
        used = _placeholders(point.time, point.unit_from, point.quality, point.availability, *point.where)
        if unknown := (needed | used) - given:
            raise ValueError(f"{{{min(unknown)}}} should also be in topic, value or where")
        if unused := given - needed:
            raise ValueError(
                f"{{{min(unused)}}} should also be in the point's name, to keep its points apart"
            )


def _placeholders(*texts: str | None) -> set[str]:
    return {name for text in texts for name in PLACEHOLDER.findall(text or "")}
