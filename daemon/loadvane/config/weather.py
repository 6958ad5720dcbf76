"""Weather from Open-Meteo, for a site that has no outdoor sensor."""

from pydantic import Field

from loadvane.config.point import Point, PointKind
from loadvane.config.section import Section

WEATHER_TEMPERATURE = "weather_temperature"
WEATHER_POINTS = {WEATHER_TEMPERATURE: Point(kind=PointKind.SENSOR, unit="°C")}


class Weather(Section):
    latitude: float = Field(ge=-90, le=90, description="Sent to the weather service.")
    longitude: float = Field(ge=-180, le=180, description="Likewise.")
