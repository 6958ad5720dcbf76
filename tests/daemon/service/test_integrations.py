"""Grafana's queries, Prometheus's rules and Home Assistant's templates, against one real daemon."""

import json
import re
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
import yaml
from jinja2.sandbox import ImmutableSandboxedEnvironment
from prometheus_client.parser import text_string_to_metric_families

from loadvane.simulate.office import simulate_office
from loadvane_models.series.calendar import Calendar
from tests.running import Building, Daemon
from tests.servers import InfluxDB, Mosquitto

DEPLOY = Path(__file__).parents[3] / "deploy"
DASHBOARDS = {
    path.stem: json.loads(path.read_text(encoding="utf-8"))
    for path in DEPLOY.glob("grafana/dashboards/*.json")
}
SITE, METER = "O'Brien & Co", """=main "A/B" (kW)' OR 'a'='a"""
SETTINGS = """
influxdb = {{ url = "{url}", database = "building", health_every = "1s" }}
tariffs.power = {{ price = 0.25, currency = "£" }}
[home_assistant]
[sites.{site}]
timezone = "UTC"
alarms.tariff = "power"
models = {{ ga_tcn.epochs = 1, ensemble = {{ regressor = "lasso", clusters = 1 }} }}
points.{meter} = {{ topic = "bas/hq/main", value = "v", time = "ts", kind = "power", unit = "kW" }}
points.cooling = {{ topic = "bas/hq/cooling", value = "v", time = "ts", kind = "power", unit = "kW" }}
"""
# What the manual of InfluxDB 3 lists as supported, of what a dashboard is likely to want.
FUNCTIONS = {"count", "sum", "mean", "median", "min", "max", "last", "non_negative_derivative"}


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    """Four weeks up to now. The main meter had a fault four days ago, and has another."""
    folder, now = tmp_path_factory.mktemp("integrations"), pd.Timestamp.now("UTC").floor("h")
    readings = simulate_office(pd.date_range(end=now, periods=28 * 24, freq="h"), Calendar())
    readings = readings[["main", "cooling"]]
    readings.iloc[[*range(-110, -100), *range(-8, 0)], 0] += 150
    with Mosquitto(folder / "mosquitto") as broker, InfluxDB(folder / "influxdb") as influxdb:
        influxdb.query("CREATE DATABASE building")
        settings = SETTINGS.format(url=influxdb.url, site=json.dumps(SITE), meter=json.dumps(METER))
        with Building(broker) as building, Daemon(folder, broker, settings) as daemon:
            building.client.subscribe("homeassistant/#")
            daemon.start()
            building.send(readings)

            def has_caught_up():
                is_judged = len(scores_at(influxdb, now - pd.Timedelta(hours=1))) == 8
                beat = is_judged and influxdb.query("SELECT * FROM sites ORDER BY time DESC LIMIT 1")
                return beat and beat[0]["lag_seconds"] == 0

            daemon.wait_for(has_caught_up, "four models' scores for both meters")
            last = f"{now - pd.Timedelta(hours=1):%FT%TZ}"
            daemon.wait_for(lambda: building.latest(f"{SITE}/cooling/state").get("time") == last, "the state")
            yield SimpleNamespace(daemon=daemon, influxdb=influxdb, building=building, readings=readings)


def scores_at(influxdb, time):
    return influxdb.query(f"SELECT * FROM scores WHERE time = {time.value}")


def interpolate(query, dashboard, chosen):
    """As Grafana does: a variable's `regex` format escapes these characters, and joins several values."""

    def as_regex(match):
        values = [re.sub(r"[\\^$*+?.()|[\]{}/]", r"\\\g<0>", value) for value in chosen[match[1]]]
        return values[0] if len(values) == 1 else f"({'|'.join(values)})"

    # The daemon has run for seconds only, so its own figures need finer intervals than a day's chart has.
    since, interval = ("15m", "1s") if dashboard["uid"] == "loadvane-health" else (None, "15m")
    period = f"time >= now() - {since or dashboard['time']['from'].removeprefix('now-')} AND time <= now()"
    query = query.replace("$timeFilter", period).replace("$__interval", interval)
    return re.sub(r"\$\{(\w+):regex\}", as_regex, query)


def targets_of(dashboard):
    panels = [(panel["title"], target) for panel in dashboard["panels"] for target in panel["targets"]]
    return panels + [(note["name"], note["target"]) for note in dashboard["annotations"]["list"]]


def show(influxdb, dashboard):
    """Choose the main meter, and give the rows of each variable, panel and annotation by its title."""
    chosen, shown = {}, {}
    for variable in dashboard["templating"]["list"]:
        rows = influxdb.query(interpolate(variable["query"], dashboard, chosen))
        options = shown[variable["name"]] = [list(row.values())[1] for row in rows]
        chosen[variable["name"]] = [METER] if METER in options else options
    for title, target in targets_of(dashboard):
        rows = influxdb.query(interpolate(target["query"], dashboard, chosen))
        assert rows, f"{title} shows nothing"
        assert pd.DataFrame(rows).notna().any().all(), f"{title} has an empty column"
        shown[title] = rows
    return shown


@pytest.mark.parametrize("name", ["fleet", "meter", "models", "health"])
def test_every_variable_panel_and_annotation_gets_data(name, running):
    assert all(show(running.influxdb, DASHBOARDS[name]).values())


def test_the_dashboards_show_the_chosen_meter_alone_whatever_its_name(running):
    fleet, meter = (show(running.influxdb, DASHBOARDS[name]) for name in ("fleet", "meter"))
    listed = [alarm for alarm in running.daemon.get("/api/v1/alarms").json() if alarm["cleared"] is None]
    steps = {row["time"]: row["Reading"] for row in meter["Readings against normal ($unit)"]}

    assert (meter["site"], meter["point"], meter["unit"]) == ([SITE], [METER, "cooling"], ["kW"])
    assert list(steps.values()) == pytest.approx(
        running.readings["main"][pd.to_datetime(list(steps), unit="ms", utc=True)].tolist()
    )
    assert METER in meter["Alarms raised"][0]["message"]
    assert sum(fleet[f"{s} alarms"][0]["value"] for s in ("Minor", "Major", "Critical")) == len(listed) > 0
    assert fleet["Meters"][0]["value"] == 2
    costs = [row["Cost"] for row in fleet["Waste in alarms that have ended"]]
    assert max(costs) == pytest.approx(10 * 150 * 0.25, rel=0.25)


def test_a_score_sets_a_forecast_against_its_step(running):
    before, time = running.readings.index[-3:-1]
    main, where = running.readings["main"], f"point != 'cooling' AND model = 'blend' AND time = {time.value}"

    (issued,) = running.influxdb.query(f"SELECT * FROM forecasts WHERE {where}")
    (score,) = running.influxdb.query(f"SELECT * FROM scores WHERE {where}")

    assert score["error"] == pytest.approx(abs(main[time] - issued["forecast"]))
    assert score["last_value_error"] == pytest.approx(abs(main[time] - main[before]))
    assert score["within_band"] == (issued["lower"] <= main[time] <= issued["upper"])


@pytest.mark.parametrize("dashboard", DASHBOARDS.values(), ids=DASHBOARDS)
def test_queries_suit_influxdb_3_escape_every_name_and_use_the_provisioned_source(dashboard):
    (source,) = yaml.safe_load((DEPLOY / "grafana/provisioning/datasources/loadvane.yaml").read_text())[
        "datasources"
    ]
    variables = dashboard["templating"]["list"]

    for query in [own["query"] for own in variables + [target for _, target in targets_of(dashboard)]]:
        assert set(re.findall(r"(\w+)\(", query)) <= FUNCTIONS | {"now", "time", "fill"}
        assert not re.search(r"SLIMIT|SOFFSET|SHOW (?!TAG VALUES FROM)", query)
        rest = re.sub(r"=~ /\^\$\{\w+:regex\}\$/|\$timeFilter|\$__interval|\$/", "", query)
        assert "$" not in rest
    users = dashboard["panels"] + variables + dashboard["annotations"]["list"]
    assert {user["datasource"]["uid"] for user in users} == {source["uid"]}


def test_metrics_are_typed_explained_and_right(running):
    families = {f.name: f for f in text_string_to_metric_families(running.daemon.get("/metrics").text)}
    listed = [alarm for alarm in running.daemon.get("/api/v1/alarms").json() if alarm["cleared"] is None]

    def values(name, label):
        return {sample.labels[label]: sample.value for sample in families[f"loadvane_{name}"].samples}

    assert [name for name, family in families.items() if not family.documentation] == []
    assert (families["loadvane_readings"].type, families["loadvane_meters"].type) == ("counter", "gauge")
    assert values("readings", "part") == {"mqtt": running.readings.size}
    assert values("pipeline_lag_seconds", "site") == {SITE: 0}
    assert set(values("part_healthy", "part").values()) == {1}
    for severity, count in values("open_alarms", "severity").items():
        assert count == sum(alarm["severity"] == severity for alarm in listed)


def test_the_alert_rules_name_only_what_is_served(running):
    families = text_string_to_metric_families(running.daemon.get("/metrics").text)
    served = {sample.name: set(sample.labels) for family in families for sample in family.samples}
    served["up"] = set()  # Prometheus's own
    (group,) = yaml.safe_load((DEPLOY / "prometheus/loadvane.rules.yml").read_text())["groups"]

    for rule in group["rules"]:
        names = set(re.findall(r"\b[a-z_]+\b(?!\()", re.sub(r"\{.*?\}|\[.*?\]", "", rule["expr"]))) - {"and"}
        labels = set(re.findall(r"\$labels\.(\w+)", rule["annotations"]["summary"]))
        assert names
        assert names <= served.keys()
        assert labels <= {"instance"}.union(*(served[name] for name in names))


def test_home_assistants_templates_read_the_daemons_state(running):
    heard = running.building.heard
    configs = [json.loads(own[-1]) for topic, own in list(heard.items()) if topic.endswith("/config")]
    entities = {config["name"]: config for config in configs if config["device"]["name"] == f"{SITE} {METER}"}

    def render(name):
        template = ImmutableSandboxedEnvironment().from_string(entities[name]["value_template"])
        return template.render(value_json=json.loads(heard[entities[name]["state_topic"]][-1]))

    assert len(configs) == 6
    assert render("Problem") == "ON"
    assert float(render("Deviation")) == pytest.approx(150, rel=0.2)
    reading = float(render("Expected load")) + float(render("Deviation"))
    assert reading == pytest.approx(running.readings["main"].iloc[-2])
    assert heard[entities["Problem"]["availability_topic"]][-1] == b"online"
