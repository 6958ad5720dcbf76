"""Against a local stand-in for Open-Meteo. No test may call the real service."""

from datetime import UTC, datetime
from threading import Event, Thread
from types import SimpleNamespace

import numpy as np
import pytest
from structlog.testing import capture_logs

from loadvane.clock import DAY, HOUR, MINUTE, SECOND, millis, now
from loadvane.config.loading import parse_settings
from loadvane.config.weather import WEATHER_TEMPERATURE, Weather
from loadvane.store.database import transaction
from loadvane.store.points import point_id
from loadvane.store.readings import add_readings, readings_between
from loadvane.store.weather import temperature_forecast
from loadvane.weather.fetcher import WeatherFetcher
from loadvane_models.series.grid import Grid
from tests.stand_in import stand_in

NOON = millis(datetime(2026, 3, 10, 12, tzinfo=UTC))


def celsius(time):
    return float(time // HOUR % 24)


@pytest.fixture
def service(db, tmp_path):
    def answer(request):
        query, today = request.query, service.now // DAY * DAY
        if service.failure:
            return service.failure
        if request.path == "/v1/archive":
            first, last = (datetime.fromisoformat(f"{query[key]}T00Z") for key in ("start_date", "end_date"))
            start, end = millis(first), millis(last) + DAY
        else:
            start, end = today - int(query["past_days"]) * DAY, today + int(query["forecast_days"]) * DAY
        times = range(start, end, HOUR)
        hourly = {"time": [time // SECOND for time in times], "relative_humidity_2m": [60] * len(times)}
        return 200, {"hourly": hourly | {"temperature_2m": list(map(service.celsius, times))}}

    def at(time):
        service.now = time
        fetcher.fetch_due(db, time, Event())
        stored = readings_between(db, point_id(db, "hq", WEATHER_TEMPERATURE), 0, 2**62)
        return dict(stored[["time", "value"]].tolist())

    with stand_in(answer) as server:
        weather = {"latitude": 52.2, "longitude": 0.1, "url": server.url, "api_key": "hunter2"}
        site = {"timezone": "UTC", "weather": weather, "points": {"main": {"kind": "power"}}}
        settings = parse_settings({"state_dir": tmp_path / "state", "sites": {"hq": site}}, "the test")
        woken = Event()
        fetcher = WeatherFetcher(settings, woken.set)
        service = SimpleNamespace(
            at=at, fetcher=fetcher, woken=woken, requests=server.requests, celsius=celsius, failure=None
        )
        yield service


def add_meter_reading(db, time):
    with transaction(db):
        add_readings(db, [(point_id(db, "hq", "main"), time, 1.0, None, 0)])


def test_the_present_hour_is_a_reading_and_the_future_only_a_forecast(db, service):
    assert service.at(NOON + MINUTE) == {NOON: 12}

    index = Grid(30 * MINUTE).index(NOON + HOUR, NOON + 4 * DAY)
    forecast = temperature_forecast(db, "hq", index)
    assert forecast.iloc[:3].tolist() == [13, 13, 14]
    assert np.isnan(forecast.iloc[-1])
    assert temperature_forecast(db, "elsewhere", index).isna().all()


def test_it_asks_once_an_hour_and_never_revises_a_reading(service):
    service.at(NOON)
    service.at(NOON + 59 * MINUTE)
    service.celsius = lambda _: 30.0

    assert service.at(NOON + HOUR) == {NOON: 12, NOON + HOUR: 30}
    assert len(service.requests) == 2


def test_history_follows_an_import_back_in_time(db, service):
    service.at(NOON)
    add_meter_reading(db, NOON - 500 * DAY + MINUTE)

    readings = service.at(NOON + MINUTE)

    assert readings == {time: celsius(time) for time in range(NOON - 500 * DAY, NOON + 1, HOUR)}
    service.at(NOON + DAY)
    assert [request.path for request in service.requests].count("/v1/archive") == 2


def test_null_is_missing_until_it_is_known_and_a_true_zero_is_kept(db, service):
    add_meter_reading(db, NOON - 2 * HOUR)
    service.celsius = {NOON - 2 * HOUR: 0.0, NOON - HOUR: None, NOON: -9999.0, NOON + HOUR: 0.0}.get

    assert service.at(NOON) == {NOON - 2 * HOUR: 0}
    forecast = temperature_forecast(db, "hq", Grid(HOUR).index(NOON + HOUR, NOON + 3 * HOUR))
    np.testing.assert_equal(forecast.to_numpy(), [0, np.nan])

    service.celsius = celsius
    assert list(service.at(NOON + HOUR).values()) == [0, 11, 12, 13]


@pytest.mark.parametrize(
    "failure",
    [
        (429, {"error": True, "reason": "Daily limit exceeded for hunter2"}),
        (200, b"<html>\xff"),
        (200, {"hourly": {"time": [0, 3600], "temperature_2m": [1]}}),
    ],
)
def test_a_failure_is_reported_once_backs_off_and_is_made_good(failure, service):
    service.at(NOON)
    service.failure = failure

    with capture_logs() as logs:
        for minute in range(60, 240):
            service.at(NOON + minute * MINUTE)

    assert len(service.requests) < 12
    assert len(logs) == 1
    assert str(failure[0]) in service.fetcher.health().problem
    assert "hunter2" not in f"{logs} {service.fetcher.health()}"
    service.failure = None
    assert list(service.at(NOON + 5 * HOUR).values()) == [12, 13, 14, 15, 16, 17]
    assert service.fetcher.health().problem is None


def test_the_running_part_wakes_the_pipeline_and_stops(service):
    service.now, stop = now(), Event()
    thread = Thread(target=service.fetcher.run, args=(stop,), daemon=True)

    thread.start()
    assert service.woken.wait(60)
    stop.set()
    thread.join()

    assert service.requests[0].query["apikey"] == "hunter2"


def test_a_key_chooses_the_commercial_hosts():
    weather = Weather(latitude=0, longitude=0, api_key="k")

    assert weather.forecast_endpoint == "https://customer-api.open-meteo.com/v1/forecast"
    assert weather.archive_endpoint == "https://customer-archive-api.open-meteo.com/v1/archive"
