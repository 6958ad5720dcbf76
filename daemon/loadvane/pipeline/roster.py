"""A site's settings joined with its stored points, each under its key: its id, as text."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from loadvane.alarms.watched import Watched, watched, watched_site
from loadvane.config.point import Point, PointKind
from loadvane.config.settings import Settings
from loadvane.config.site import Site
from loadvane.config.weather import WEATHER_TEMPERATURE
from loadvane.pipeline.state import SITE_KEY
from loadvane.store.database import Database
from loadvane.store.points import point_id, points_of
from loadvane.store.tunings import tunings_of
from loadvane.units import Quantity, find_unit
from loadvane_models.forecast.options import ForecastOptions
from loadvane_models.series.layout import Layout

_OUTDOORS = re.compile(
    r"out(door|side)|ambient|(?<![a-z])oa?t?(?![a-z])|weather|exter|au(ss|ß)en|dry.?bulb", re.I
)
_PLAIN_AIR = re.compile(r"(air)?[\W_]*(temp(erature)?|t)([\W_]+(deg[\W_]*)?[cfk])?[\W_]*", re.I)
_NOT_AIR = re.compile(r"dew|wet|set|water", re.I)


@dataclass(frozen=True)
class Roster:
    settings: Settings
    name: str
    names: Mapping[str, str]  # of the points that the settings have, in the order of their names
    tuned: Mapping[str, dict[str, Any]]  # what `loadvane tune` found, by member

    @classmethod
    def load(cls, db: Database, settings: Settings, name: str) -> "Roster":
        site = settings.sites[name]
        for unheard in site.named_points.keys() - {point.name for point in points_of(db, name)}:
            point_id(db, name, unheard)
        names = {str(p.id): p.name for p in points_of(db, name) if site.point(p.name)}
        tuned = {member: tuning.choice for member, tuning in tunings_of(db, name).items()}
        return cls(settings, name, names, tuned)

    @property
    def site(self) -> Site:
        return self.settings.sites[self.name]

    @cached_property
    def points(self) -> dict[str, Point]:
        return {key: point for key, name in self.names.items() if (point := self.site.point(name))}

    @cached_property
    def layout(self) -> Layout:
        meters = tuple(key for key, point in self.points.items() if point.is_meter)
        parts = {m: tuple(k for k, p in self.points.items() if p.part_of == self.names[m]) for m in meters}
        return Layout(
            meters=meters,
            inputs=tuple(key for key, point in self.points.items() if not point.is_meter),
            step=self.site.step,
            calendar=self.settings.calendar(self.site),
            parts={meter: keys for meter, keys in parts.items() if keys},
            angles=tuple(key for key in self.points if self.quantity(key) is Quantity.ANGLE),
            temperature=self._outdoor_temperature(),
        )

    @cached_property
    def watched(self) -> dict[str, Watched]:
        """Whatever can have an alarm: meters, sub-meters and the site itself."""
        return {SITE_KEY: watched_site(self.settings, self.name)} | {
            key: watched(self.settings, self.name, self.names[key], int(key), self.names)
            for key, point in self.points.items()
            if point.kind is not PointKind.SENSOR
        }

    @cached_property
    def options(self) -> ForecastOptions:
        return self.site.models.options_with(self.tuned)

    @cached_property
    def recipe(self) -> str:
        """Changes when a model trained before would no longer be the right one."""
        layout, options = self.layout, self.options
        made_of = (sorted(layout.meters), sorted(layout.inputs), layout.calendar, options)
        return hashlib.sha256(repr(made_of).encode()).hexdigest()[:16]

    def meaning(self, key: str) -> str:
        return f"{self.site.grid.step} {self.points[key].kind} {self.points[key].unit}"

    def quantity(self, key: str) -> Quantity | None:
        unit = find_unit(self.points[key].unit)
        return unit.quantity if unit else None

    def _outdoor_temperature(self) -> str | None:
        keys = {name: key for key, name in self.names.items()}
        if self.site.outdoor_temperature:
            return keys.get(self.site.outdoor_temperature)
        candidates = [
            name
            for name, key in keys.items()
            if self.points[key].kind is PointKind.SENSOR
            and (
                self.quantity(key) is Quantity.TEMPERATURE
                or (not self.points[key].unit and "temp" in name.lower())
            )
            and not _NOT_AIR.search(name)
            and (_OUTDOORS.search(name) or _PLAIN_AIR.fullmatch(name))
        ]
        # The building's own sensor before the weather service's, and a name that says "outdoors" first.
        candidates.sort(key=lambda name: (not _OUTDOORS.search(name), name == WEATHER_TEMPERATURE))
        return keys[candidates[0]] if candidates else None
