"""Load a site's history from an InfluxDB."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from loadvane.clock import iso
from loadvane.config.influx import Influx
from loadvane.config.point import PointKind
from loadvane.config.settings import Settings
from loadvane.config.site import Site
from loadvane.files.channel import Channel
from loadvane.files.reading import Progress
from loadvane.history.conversion import HistoryError
from loadvane.influx.client import InfluxClient
from loadvane.influx.lines import tag_value
from loadvane.influx.reading import Source, read_samples, series_names

_NAMES_SHOWN = 20


@dataclass(frozen=True)
class Hints:
    """What the user says of the series, by their names in InfluxDB."""

    points: Mapping[str, str] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    kinds: Mapping[str, PointKind] = field(default_factory=dict)
    stamps_end: bool | None = None


class Fetched(NamedTuple):
    channels: dict[tuple[str, str], Channel]
    understood: list[str]


def is_telemetry(source: Source) -> bool:
    """Whether it is laid out as the forwarder writes it. Such values are already multiplied."""
    return (source.measurement, source.tag, source.value_field) == ("telemetry", "point", "value")


def telemetry_of(site_name: str) -> Source:
    return Source("telemetry", "point", where={"site": tag_value(site_name)})


def is_forwarded_to(settings: Settings, server: Influx, source: Source) -> bool:
    """Whether forwarding could write over what is read. URLs are no guide: a server has many names."""
    own = settings.influxdb
    return own is not None and own.database == server.database and is_telemetry(source)


def fetch_history(
    server: Influx,
    source: Source,
    site_name: str,
    site: Site,
    hints: Hints,
    period: tuple[int, int],
    progress: Progress,
) -> Fetched:
    fetched = Fetched({}, [])
    with InfluxClient(server) as client:
        names = series_names(client, source)
        wanted = _series_by_point(site, names, hints.points)
        for done, (point, name) in enumerate(wanted.items(), start=1):
            times, values, skipped = read_samples(client, source, name, *period)
            progress("Reading", done / len(wanted))
            if len(times):
                unit, kind = hints.units.get(name, ""), hints.kinds.get(name)
                fetched.channels[site_name, point] = Channel(
                    name, times, values, unit, kind, hints.stamps_end
                )
                found = f'{len(times):,} readings of "{name}", {iso(int(times[0]))} to {iso(int(times[-1]))}'
            elif name in hints.points:
                raise HistoryError(
                    f'--map names "{name}", which has no numbers in that time. {_on_offer(names)}'
                )
            else:
                found = f'nothing under "{name}"'
            fetched.understood.append(
                f"{point}: {found}{f'; {skipped:,} were no numbers' if skipped else ''}."
            )
    if not fetched.channels:
        raise HistoryError(
            f'Nothing in "{source.measurement}" matches a point of "{site_name}" in that time. '
            f'{_on_offer(names)} Check --field, --tag and --where, or give --map "SERIES=POINT".'
        )
    if unused := set(hints.units).union(hints.kinds).difference(wanted.values()):
        raise HistoryError(f'--unit or --kind names "{min(unused)}", which is not one of the series read.')
    return fetched


def _series_by_point(site: Site, names: list[str], mapped: Mapping[str, str]) -> dict[str, str]:
    # A named point is asked for even if it is not listed, as InfluxDB 3 lists only the last day's series.
    wanted = {
        own: point.column if point.column and own not in names else tag_value(own)
        for own, point in site.named_points.items()
        if not point.is_virtual
    }
    wanted |= {name: name for name in names if name not in site.named_points and site.point(name)}
    wanted = {point: name for point, name in wanted.items() if name not in mapped}
    for name, target in mapped.items():
        if (point := site.point(target)) is None or point.is_virtual:
            raise HistoryError(
                f'--map names the point "{target}", but the site has: {", ".join(site.points)}.'
            )
        if list(mapped.values()).count(target) > 1:
            raise HistoryError(f'--map gives "{target}" several series. Load one at a time.')
        wanted[target] = name
    return wanted


def _on_offer(names: list[str]) -> str:
    if not names:
        return "InfluxDB lists no series there."
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    return f"InfluxDB lists: {', '.join(names[:_NAMES_SHOWN])}{more}."
