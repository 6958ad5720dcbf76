"""A building, and its points."""

import re
from datetime import UTC, datetime, timedelta
from functools import cache, cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Self
from zoneinfo import ZoneInfo

from pydantic import Field, field_validator, model_validator

from loadvane.clock import millis
from loadvane.config.alarms import DAYS, Day, SiteAlarms
from loadvane.config.models import Models
from loadvane.config.point import Point, PointKind, check_units
from loadvane.config.section import Duration, Section, TimeZone
from loadvane.config.source import PLACEHOLDER
from loadvane.config.weather import WEATHER_POINTS, Weather
from loadvane_models.series.grid import Grid

STEPS = (timedelta(hours=1), timedelta(minutes=30), timedelta(minutes=15))


class Site(Section):
    timezone: TimeZone = Field(description="Such as Europe/London.")
    country: str | None = Field(None, description="For public holidays, such as GB.")
    region: str | None = Field(None, description="For regional holidays, such as SCT.")
    working_days: tuple[Day, ...] = Field(DAYS[:5], description="The site's own working week.")
    periods: tuple[str, ...] = Field((), description="The named periods that it keeps.")
    step: Duration = Field(STEPS[0], description="1h, 30min or 15min.")
    label: str | None = Field(None, description="What alarms call it; by default, its name.")
    outdoor_temperature: str | None = Field(None, description="That sensor; by default, found by its name.")
    weather: Weather | None = Field(None, description="Fetch the weather from Open-Meteo.")
    alarms: SiteAlarms = Field(default_factory=SiteAlarms)
    models: Models = Field(default_factory=Models)
    points: dict[str, Point] = Field(min_length=1, description="By name. A name with {braces} is a template.")

    @cached_property
    def grid(self) -> Grid:
        step = millis(self.step)
        offset = datetime(2020, 1, 1, tzinfo=UTC).astimezone(ZoneInfo(self.timezone)).utcoffset()
        return Grid(step, -millis(offset or timedelta()) % step)

    @cached_property
    def named_points(self) -> dict[str, Point]:
        """The points that are known before any message comes: all but the templates."""
        named = {name: point for name, point in self.points.items() if not PLACEHOLDER.search(name)}
        return (WEATHER_POINTS if self.weather else {}) | named

    @cached_property
    def _templates(self) -> list[tuple[re.Pattern[str], Point]]:
        return [
            (re.compile(".+".join(map(re.escape, PLACEHOLDER.split(name)[::2]))), point)
            for name, point in self.points.items()
            if name not in self.named_points
        ]

    def point(self, name: str) -> Point | None:
        """The settings of a point: its own, or those of the first template that its name fits."""
        from_templates = (point for pattern, point in self._templates if pattern.fullmatch(name))
        return self.named_points.get(name) or next(from_templates, None)

    @field_validator("country", "region")
    @classmethod
    def _in_capitals(cls, code: str | None) -> str | None:
        return code.upper() if code and len(code) <= 3 else code

    @field_validator("step")
    @classmethod
    def _step_is_supported(cls, step: timedelta) -> timedelta:
        if step not in STEPS:
            raise ValueError('should be "1h", "30min" or "15min"')
        return step

    @model_validator(mode="after")
    def _holidays_are_known(self) -> Self:
        if self.country is None:
            if self.region:
                raise ValueError('region needs a country, such as country = "GB"')
            return self
        regions = _regions_of(self.country)
        if self.region and self.region not in regions:
            raise ValueError(f'region "{self.region}" should be one of: {", ".join(regions) or "(none)"}')
        return self

    @model_validator(mode="after")
    def _references_hold(self) -> Self:
        terms = {name: point.add + point.subtract for name, point in self.points.items()}
        parents = {name: (point.part_of,) for name, point in self.points.items() if point.part_of}
        for key, graph in (("add or subtract", terms), ("part_of", parents)):
            for name, others in graph.items():
                for other in others:
                    self._require(other, f"points.{name}: {key}", sensor=False)
            try:
                TopologicalSorter(graph).prepare()
            except CycleError as error:
                raise ValueError(f"{key} goes round in a circle: {' > '.join(error.args[1])}") from None
        check_units(self.points, self.point, self.step)
        if self.outdoor_temperature:
            self._require(self.outdoor_temperature, "outdoor_temperature", sensor=True)
        return self

    def _require(self, name: str, key: str, *, sensor: bool) -> None:
        point = self.point(name)
        if point is None or (point.kind is PointKind.SENSOR) != sensor:
            fitting = [n for n, p in self.named_points.items() if (p.kind is PointKind.SENSOR) == sensor]
            wanted = "sensors" if sensor else "meters"
            raise ValueError(f'{key} names "{name}", but the site\'s {wanted} are: {", ".join(fitting)}')


@cache
def _regions_of(country: str) -> tuple[str, ...]:
    import holidays

    try:
        return holidays.country_holidays(country).subdivisions
    except NotImplementedError:
        raise ValueError(f'country "{country}" should be an ISO code, such as "GB"') from None
