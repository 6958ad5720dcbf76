"""The parts that are made anew from the settings at each start and reload."""

from collections.abc import Callable
from functools import partial

from loadvane.config.settings import Settings
from loadvane.health import Part
from loadvane.notify.home_assistant import Announcer
from loadvane.notify.senders import build_senders
from loadvane.pipeline.live import Pipeline
from loadvane.pipeline.requests import submit
from loadvane.service.heartbeat import Heartbeat
from loadvane.service.timetable import Timetable


def build_parts(
    settings: Settings,
    intake: Part,
    subscribed_since: Callable[[], int | None],
    is_watching: Callable[[], bool],
) -> tuple[Pipeline, list[Part]]:
    """The pipeline, and all the parts to run, itself among them. Wrong settings are refused here."""
    publisher, senders = build_senders(settings, partial(submit, settings))
    pipeline = Pipeline(settings, publisher.retain, subscribed_since)
    parts: list[Part] = [pipeline, Timetable(settings, pipeline), *senders]
    if settings.heartbeat:
        parts.append(Heartbeat(settings.heartbeat, is_watching))
    if settings.home_assistant:
        parts.append(Announcer(settings, settings.home_assistant))
    # These are imported only if they are used, to keep the resident process small.
    if any(site.weather for site in settings.sites.values()):
        from loadvane.weather.fetcher import WeatherFetcher

        parts.append(WeatherFetcher(settings, pipeline.on_readings))
    if settings.influxdb:
        from loadvane.influx.forwarder import Forwarder
        from loadvane.service.health_writer import HealthWriter

        parts.append(Forwarder(settings))
        parts.append(HealthWriter(settings, settings.influxdb, [intake, *parts]))
    return pipeline, parts
