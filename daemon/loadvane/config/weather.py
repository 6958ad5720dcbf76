"""Weather from Open-Meteo, for a site that has no outdoor sensor."""

from pydantic import Field

from loadvane.config.outbound import Outbound, ServerUrl
from loadvane.config.point import Point, PointKind
from loadvane.config.secrets import Secret

WEATHER_TEMPERATURE = "weather_temperature"
WEATHER_HUMIDITY = "weather_humidity"
WEATHER_POINTS = {
    WEATHER_TEMPERATURE: Point(kind=PointKind.SENSOR, unit="°C", label="Temperature (Open-Meteo)"),
    WEATHER_HUMIDITY: Point(kind=PointKind.SENSOR, unit="%", label="Humidity (Open-Meteo)"),
}


class Weather(Outbound):
    latitude: float = Field(ge=-90, le=90, description="Degrees north; sent to the weather service.")
    longitude: float = Field(ge=-180, le=180, description="Degrees east; likewise.")
    api_key: Secret | None = Field(None, description="Open-Meteo requires one for commercial use.")
    url: ServerUrl | None = Field(None, description="Your own server; by default, Open-Meteo's.")
    archive_url: ServerUrl | None = Field(None, description="The server for history; by default, as url.")

    @property
    def forecast_endpoint(self) -> str:
        return f"{self.url or self._public('api')}/v1/forecast"

    @property
    def archive_endpoint(self) -> str:
        # Whoever runs their own server does not mean to tell the public one where the building is.
        return f"{self.archive_url or self.url or self._public('archive-api')}/v1/archive"

    def _public(self, host: str) -> str:
        return f"https://{'customer-' if self.api_key else ''}{host}.open-meteo.com"
