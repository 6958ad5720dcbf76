"""Write how the daemon, its sites and their meters stand to InfluxDB, for Grafana.

Nothing is spooled: a gap in these figures is itself the record of an outage.
"""

from collections.abc import Iterator, Sequence
from socket import gethostname
from threading import Event

from prometheus_client import ProcessCollector

from loadvane import clock
from loadvane.alarms.urgency import worst_first
from loadvane.config.influx import Influx
from loadvane.config.settings import Settings
from loadvane.health import Health, Part
from loadvane.influx.client import InfluxClient, InfluxError
from loadvane.influx.lines import line, series_key
from loadvane.notify.publisher import daemon_id
from loadvane.pipeline.vitals import SiteVitals, read_vitals
from loadvane.store.database import open_database
from loadvane_models.detect.conditions import Kind


class HealthWriter:
    name = "health writer"

    def __init__(self, settings: Settings, influx: Influx, parts: Sequence[Part]) -> None:
        self._settings, self._parts = settings, tuple(parts)
        self._client, self._seconds = InfluxClient(influx), influx.health_every.total_seconds()
        self._daemon = f"{gethostname()}-{daemon_id(settings)}"
        self._process = ProcessCollector(registry=None)
        self._problem: str | None = None

    def run(self, stop: Event) -> None:
        with self._client, open_database(self._settings.state_dir) as db:
            while not stop.is_set():
                now, sites = clock.now(), read_vitals(db, self._settings)
                lines = [
                    *self._of_daemon(now),
                    *(text for site in sites for text in self._of_site(site, now)),
                ]
                try:
                    self._client.write(list(filter(None, lines)))
                    self._problem = None
                except InfluxError as error:
                    # Any other failure is the forwarder's too, which reports it.
                    self._problem = str(error) if error.blames_the_data else None
                stop.wait(self._seconds)

    def health(self) -> Health:
        return Health(self._problem)

    def _of_daemon(self, now: int) -> Iterator[str | None]:
        process = {
            sample.name: sample.value for metric in self._process.collect() for sample in metric.samples
        }
        yield line(series_key("health", daemon=self._daemon, part="process"), process, now)
        for part in self._parts:
            health = part.health()
            # Blank and not absent, or the last problem would be shown for ever.
            verdict: dict[str, float | str] = {"healthy": not health.problem, "problem": health.problem or ""}
            series = series_key("health", daemon=self._daemon, part=part.name)
            yield line(series, {**health.figures, **verdict}, now)

    def _of_site(self, site: SiteVitals, now: int) -> Iterator[str | None]:
        figures = {severity.value: count for severity, count in site.open_alarms.items()}
        totals = {
            "lasting": site.lasting_changes,
            "meters": len(site.meters),
            "lag_seconds": site.lag_seconds,
        }
        yield line(series_key("sites", daemon=self._daemon, site=site.name), figures | totals, now)
        listed = worst_first(site.alarms)
        for meter in site.meters:
            alarms = [alarm for alarm in listed if alarm.meter == meter.name or alarm.kind is Kind.GATEWAY]
            fields: dict[str, float | str] = {
                "unit": meter.point.unit,
                "stage": meter.stage,
                "open_alarms": sum(alarm.cleared is None for alarm in alarms),
                "alarm": alarms[0].message if alarms else "",
            }
            yield line(series_key("meters", site=site.name, point=meter.name), fields, now)
