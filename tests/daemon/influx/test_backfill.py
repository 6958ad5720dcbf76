"""`loadvane backfill` and `resend`, as a user runs them."""

import re

import httpx
import pytest
from typer.testing import CliRunner

from loadvane.cli import app
from loadvane.clock import DAY, HOUR
from loadvane.errors import LoadvaneError
from loadvane.influx.client import InfluxClient
from loadvane.influx.reading import NANOSECONDS, Source, read_samples
from loadvane.store import spool
from loadvane.store.points import points_of
from loadvane.store.readings import readings_between
from loadvane.store.steps import steps_between
from tests.servers import InfluxDB
from tests.stand_in import stand_in

START = 20_000 * DAY
HOURS = range(30)
LINES = [
    "telemetry,site=hq,point=main value={hour}",
    "telemetry,site=annex,point=main value=999",
    "telemetry,site=hq,point=floor_7 value=7",
    "wide,phase=L1 main=1,volts=230i,AHU-1=4",
    "wide,phase=L2 main=2",
    r"""odd\ "name",entity\ id=it's\ "grid";,host=gateway-{day} power\ W={hour}000i""",
    'states,entity=main value="{state}"',
]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    influxdb = InfluxDB(tmp_path_factory.mktemp("influxdb"))
    # So that every longer answer is cut short, and marked as partial.
    influxdb.environment["INFLUXDB_HTTP_MAX_ROW_LIMIT"] = "7"
    lines = (
        line.format(hour=hour, day=hour // 24, state=hour or "unavailable") + f" {START + hour * HOUR}"
        for line in LINES
        for hour in HOURS
    )
    with influxdb:
        influxdb.query("CREATE DATABASE building")
        httpx.post(
            f"{influxdb.url}/write?db=building&precision=ms", content="\n".join(lines)
        ).raise_for_status()
        yield influxdb


@pytest.fixture
def loadvane(tmp_path, server):
    (tmp_path / "loadvane.toml").write_text(f"""
        state_dir = "state"
        influxdb = {{ url = "{server.url}", database = "building", token = "hunter2" }}
        [sites.hq]
        timezone = "UTC"
        points.main = {{ kind = "power", unit = "kW", multiplier = 10 }}
        points.fans = {{ kind = "power", unit = "kW", column = "AHU-1" }}
        points."floor_{{n}}" = {{ kind = "sensor", topic = "floors/{{n}}" }}
    """)

    def run(*arguments):
        arguments = [*arguments, "--config", str(tmp_path / "loadvane.toml")]
        return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout

    return run


def stored(db):
    values = {p.name: readings_between(db, p.id, 0, 2**62)["value"].tolist() for p in points_of(db, "hq")}
    return {name: own for name, own in values.items() if own}


def spooled(db):
    spool.claim(db)
    return {unsent.measurement for unsent in spool.claimed_ranges(db, 100)}


def test_its_own_telemetry_is_neither_multiplied_again_nor_sent_back(loadvane, db):
    loadvane("backfill")

    assert stored(db) == {"main": list(HOURS), "floor_7": [7] * 30}
    (main,) = (point.id for point in points_of(db, "hq") if point.name == "main")
    assert steps_between(db, main, 0, 2**62)["value"].tolist() == list(HOURS)
    assert spooled(db) == {"steps"}
    assert "Stored 0 new" in loadvane("backfill")
    assert "nothing to resend" in loadvane("resend")
    loadvane("resend", "--all")
    assert spooled(db) == {"steps", "telemetry"}


def test_fields_match_points_by_name_or_column(loadvane, db):
    loadvane("backfill", "--measurement", "wide", "--where", "phase=L1", "--to", "2024-10-04")

    assert stored(db) == {"main": [10] * 24, "fans": [4] * 24}
    assert "telemetry" in spooled(db)


def test_any_names_can_be_mapped_and_a_renamed_host_is_joined(loadvane, db):
    series = 'it\'s "grid";'
    place = "--measurement", 'odd "name"', "--tag", "entity id", "--field", "power W"

    loadvane("backfill", *place, "--map", f"{series}=fans", "--unit", f"{series}=W")

    assert stored(db) == {"fans": pytest.approx(list(HOURS))}


def test_a_dry_run_counts_what_is_no_number_and_stores_nothing(loadvane, db):
    said = loadvane("backfill", "--measurement", "states", "--tag", "entity", "--dry-run")

    assert 'main: 29 readings of "main", 2024-10-04T01:00:00Z to 2024-10-05T05:00:00Z; 1 were no' in said
    assert stored(db) == {}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--measurement wide", '--where "phase=L1"'),
        ("--measurement wide --map amps=main", "InfluxDB lists: AHU-1, main, volts."),
        ("--measurement absent", "InfluxDB lists no series"),
        ("--map main=boiler", 'the point "boiler"'),
        ("--unit mian=W", '"mian"'),
        ("--database absent", "database not found"),
        ("--retention-policy absent", "retention policy not found"),
        ("--url localhost --database building", "--url: should be like"),
    ],
)
def test_what_cannot_be_loaded_is_explained(arguments, message, loadvane, db):
    with pytest.raises(LoadvaneError, match=re.escape(message)):
        loadvane("backfill", *arguments.split())

    assert stored(db) == {}


def test_the_settings_token_is_not_sent_to_another_server(loadvane):
    with stand_in(lambda _: (401, {"error": "no"})) as other, pytest.raises(LoadvaneError, match="401"):
        loadvane("backfill", "--url", other.url, "--database", "old")

    assert "Authorization" not in other.requests[0].headers


def test_a_server_that_reads_only_a_few_days_at_once_is_read_in_windows(settings_for):
    times = [(START + day * DAY) * NANOSECONDS for day in range(20)]

    def answer(request):
        first, end = map(int, re.findall(r"time [<>]=? (\d+)", request.query["q"]))
        rows = [[time, 1] for time in times if first <= time < end]
        if len(rows) > 3:
            return 200, {"results": [{"error": "Query would exceed file limit of 432 parquet files"}]}
        return 200, {"results": [{"series": [{"columns": ["time", "kw"], "values": rows}]} if rows else {}]}

    with stand_in(answer) as server, InfluxClient(settings_for(server.url).influxdb) as client:
        samples = read_samples(client, Source("power"), "kw", 0, START + 900 * DAY)

    assert (samples.times * NANOSECONDS).tolist() == times
    assert len(server.requests) < 100
