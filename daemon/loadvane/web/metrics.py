"""The daemon's health, for Prometheus."""

from collections import Counter
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from typing import get_args

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, InfoMetricFamily, Metric
from prometheus_client.registry import Collector

from loadvane.config.settings import Settings
from loadvane.health import Part
from loadvane.pipeline.vitals import read_vitals
from loadvane.store.database import open_database
from loadvane.store.standings import Stage

# The figures that count up from the daemon's start. Any other is a gauge.
COUNTERS = {
    "messages": "MQTT messages received.",
    "bad_messages": "MQTT messages that could not be used.",
    "readings": "Readings stored.",
    "connections": "Connections made to the broker.",
    "alarm_events_published": "Alarm events that the broker has confirmed.",
    "notices_sent": "Notices that a route has delivered.",
    "notices_failed": "Failed attempts to deliver a route's notices.",
    "lines_written": "Points that InfluxDB has confirmed.",
    "lines_refused": "Points that InfluxDB refused, and that were set aside.",
    "failed_writes": "Failed attempts to write to InfluxDB.",
}
GAUGES = {
    "database_bytes": "What the database holds, to set against retention.max_size_mb.",
    "room_bytes": "What is free on the disk and within the database.",
    "connected": "1 while the part is connected to the broker.",
    "meters": "Meters that the pipeline has taken up.",
    "ranges_waiting": "Ranges of time in the spool, which InfluxDB has not got yet.",
    "failing_requests": "Requests for weather whose last attempt failed.",
}


def metrics_routes(settings: Settings, parts: Sequence[Part]) -> APIRouter:
    router, registry = APIRouter(), CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(_DaemonCollector(settings, parts))

    @router.get("/metrics", response_class=Response)
    def metrics() -> Response:
        """The daemon's own health, in Prometheus's text format."""
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    return router


class _DaemonCollector(Collector):
    def __init__(self, settings: Settings, parts: Sequence[Part]) -> None:
        self._settings, self._parts = settings, parts
        self._build = InfoMetricFamily("loadvane_build", "What is running.", {"version": version("loadvane")})

    def collect(self) -> list[Metric]:
        return [self._build, *self._of_parts(), *self._of_sites()]

    def _of_parts(self) -> Iterator[Metric]:
        healthy = _gauge("part_healthy", "0 while the part has a problem, which /healthz tells.", "part")
        figures: dict[str, CounterMetricFamily | GaugeMetricFamily] = {}
        for part in self._parts:
            health = part.health()
            healthy.add_metric([part.name], float(health.problem is None))
            for name, value in health.figures.items():
                figures.setdefault(name, _figure(name)).add_metric([part.name], value)
        yield from (healthy, *figures.values())

    def _of_sites(self) -> Iterator[Metric]:
        lag = _gauge("pipeline_lag_seconds", "The steps that have been read and not judged.", "site")
        alarms = _gauge("open_alarms", "Open alarms, shelved ones too.", "site", "severity")
        lasting = _gauge("lasting_changes", "Lasting changes that nobody has accepted.", "site")
        stages = _gauge("meters_in_stage", "Meters, by how far they have learned.", "site", "stage")
        with open_database(self._settings.state_dir) as db:
            sites = read_vitals(db, self._settings)
        for site in sites:
            lag.add_metric([site.name], site.lag_seconds)
            lasting.add_metric([site.name], site.lasting_changes)
            for severity, count in site.open_alarms.items():
                alarms.add_metric([site.name, severity.value], count)
            in_stage = Counter(meter.stage for meter in site.meters)
            for stage in get_args(Stage):
                stages.add_metric([site.name, stage], in_stage[stage])
        yield from (lag, alarms, lasting, stages)


def _figure(name: str) -> CounterMetricFamily | GaugeMetricFamily:
    if name in COUNTERS:
        return CounterMetricFamily(f"loadvane_{name}", COUNTERS[name], labels=["part"])
    return _gauge(name, GAUGES.get(name, ""), "part")


def _gauge(name: str, meaning: str, *labels: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"loadvane_{name}", meaning, labels=labels)
