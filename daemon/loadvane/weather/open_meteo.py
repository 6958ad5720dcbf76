"""Open-Meteo's forecast and archive services."""

from collections.abc import Mapping
from typing import NamedTuple

import httpx
import msgspec

from loadvane.clock import HOUR, SECOND, iso
from loadvane.config.weather import WEATHER_HUMIDITY, WEATHER_TEMPERATURE, Weather
from loadvane.errors import LoadvaneError

TIMEOUT_SECONDS = 10
FORECAST_DAYS = 3  # today included, so the 24-hour outlook survives a day without the service

# For each point, its values by the hour at which they were taken. What is not known is left out.
Hourly = dict[str, dict[int, float]]


class WeatherError(LoadvaneError):
    """The weather service gave no usable answer."""


class _Variable(NamedTuple):
    name: str
    lowest: float
    highest: float


class _Answer(msgspec.Struct):
    hourly: dict[str, list[float | None]] = {}
    reason: str = ""


_VARIABLES = {
    WEATHER_TEMPERATURE: _Variable("temperature_2m", -95, 65),
    WEATHER_HUMIDITY: _Variable("relative_humidity_2m", 0, 100),
}


def fetch_forecast(weather: Weather, past_days: int) -> Hourly:
    days = {"past_days": past_days, "forecast_days": FORECAST_DAYS}
    return _fetch(weather, weather.forecast_endpoint, days)


def fetch_archive(weather: Weather, first: int, last: int) -> Hourly:
    """The whole UTC days that hold these times, and those between."""
    days = {"start_date": iso(first)[:10], "end_date": iso(last)[:10]}
    return _fetch(weather, weather.archive_endpoint, days)


def _fetch(weather: Weather, url: str, days: Mapping[str, int | str]) -> Hourly:
    key = weather.api_key.read().strip() if weather.api_key else ""
    query: dict[str, float | str] = {
        "latitude": weather.latitude,
        "longitude": weather.longitude,
        "hourly": ",".join(variable.name for variable in _VARIABLES.values()),
        "timeformat": "unixtime",
    }
    try:
        response = httpx.get(
            url,
            params={**query, **days, **({"apikey": key} if key else {})},
            timeout=TIMEOUT_SECONDS,
            verify=weather.tls_context(),
            proxy=weather.proxy_url(),
        )
    except (ImportError, ValueError):
        raise WeatherError("The proxy that the environment names cannot be used.") from None
    except httpx.HTTPError as error:
        raise WeatherError(f"{url} cannot be reached: {error}.") from None
    try:
        answer = msgspec.json.decode(response.content, type=_Answer)
    except (msgspec.DecodeError, UnicodeDecodeError):
        answer = _Answer()
    times = answer.hourly.get("time")
    if not response.is_success or not times or any(len(own) != len(times) for own in answer.hourly.values()):
        reason = answer.reason.replace(key, "...") if key else answer.reason
        raise WeatherError(f"{url} answered {response.status_code}: {reason[:200] or 'no hourly weather'}.")
    return {
        point: {
            int(time) * SECOND: value
            for time, value in zip(times, answer.hourly.get(name, ()), strict=False)
            if time and time * SECOND % HOUR == 0 and value is not None and lowest <= value <= highest
        }
        for point, (name, lowest, highest) in _VARIABLES.items()
    }
