import re
from base64 import b64decode, b64encode
from zipfile import ZipFile

import httpx
import pytest
import tomlkit
from typer.testing import CliRunner

from loadvane.cli import app
from loadvane.config.loading import load_settings, parse_settings
from loadvane.errors import SettingsError
from scripts.describe_settings import describe_settings
from tests.running import Daemon
from tests.servers import free_port
from tests.stand_in import stand_in

SITE = {"timezone": "UTC", "points": {"main": {"kind": "power", "unit": "kW", "topic": "bas/main"}}}
PAGES = "/", "/meter?site=hq&name=main", "/alarms", "/models", "/health"
DATA = "/healthz", "/metrics", "/api/v1/health", "/api/v1/overview", "/api/v1/openapi.json"


def password(given, folder):
    table = {"mqtt": {"username": "me", "password": given}, "sites": {"hq": SITE}}
    return parse_settings(table, "the test", folder).mqtt.password


def test_a_secret_comes_from_the_settings_a_file_or_the_environment(tmp_path, monkeypatch):
    (tmp_path / "saved").write_bytes("\ufeff s3 crét \r\n".encode())
    monkeypatch.setenv("SECRET", " s3 crét ")

    for given in " s3 crét ", {"file": "saved"}, {"env": "SECRET"}:
        secret = password(given, tmp_path)
        assert secret.read() == " s3 crét "
        assert "crét" not in f"{secret} {secret!r} {secret.model_dump_json()}"


def test_systemds_copy_of_a_file_is_preferred_and_no_other_file_is_mistaken_for_it(tmp_path, monkeypatch):
    for name in "etc/secrets/mqtt", "etc/secrets/new", "other/secrets/mqtt", "credentials/secrets_mqtt":
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name)
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path / "credentials"))

    for file, source in {
        "secrets/mqtt": "credentials/secrets_mqtt",
        tmp_path / "etc/secrets/mqtt": "credentials/secrets_mqtt",
        "secrets/new": "etc/secrets/new",
        tmp_path / "other/secrets/mqtt": "other/secrets/mqtt",
    }.items():
        assert password({"file": file}, tmp_path / "etc").read() == source


@pytest.mark.parametrize("given", [{"file": "missing"}, {"file": "empty"}, {"env": "LOADVANE_UNSET"}])
def test_a_secret_that_is_not_there_is_an_error_on_use_that_says_where(given, tmp_path):
    (tmp_path / "empty").write_text("\n")
    secret, (place,) = password(given, tmp_path), given.values()

    with pytest.raises(SettingsError, match=place):
        secret.read()


@pytest.mark.parametrize(
    "given",
    [424242, ["424242"], {}, {"text": "424242"}, {"env": "42 424242"}, {"file": "a", "env": "424242"}],
)
def test_a_secret_in_the_wrong_form_is_refused_and_not_quoted(given, tmp_path):
    with pytest.raises(SettingsError, match=r"mqtt\.password") as refusal:
        password(given, tmp_path)

    assert "424242" not in str(refusal.value)


def with_every_secret(server, hide, login="password"):
    """`hide(form)` puts a new secret in the form's braces, and gives what the settings say for it."""

    def proxy():
        return {"proxy": hide(server.replace("//", "//me:{}@"))}

    def route(via, url):
        return {"via": via, "url": hide(url), "token": hide("{}")} | proxy()

    influxdb = {"url": server, "database": "building", login: hide("{}")} | proxy()
    weather = {"latitude": 0, "longitude": 0, "url": server, "api_key": hide("{}")} | proxy()
    routes = {
        "hook": route("webhook", server + "/{}"),
        "manager": route("alertmanager", server + "/?key={}"),
        "chat": {"via": "apprise", "url": hide(server.replace("http://", "json://me:{}@"))},
    }
    return {
        "state_dir": "state",
        "log": {"level": "debug"},
        "mqtt": {"username": "me", "password": hide("{}")},
        "http": {"token": hide("{}"), "listen": f"127.0.0.1:{free_port()}"},
        "influxdb": influxdb | ({"username": "me"} if login == "password" else {}),
        "heartbeat": {"url": hide(server + "/{}"), "every": "1s"} | proxy(),
        "notify": {"routes": routes},
        "sites": {"hq": SITE | {"weather": weather}},
    }


def command(config, *arguments):
    return CliRunner().invoke(app, [*map(str, arguments), "--config", str(config)])


def test_these_tests_know_of_every_secret():
    def hidden(table, place=()):
        for key, value in table.items():
            if value is ...:
                yield place[0], key
            elif isinstance(value, dict):
                yield from hidden(value, (*place, key))

    tables = re.findall(r"^## `\[+(\w+)([^#]*)", describe_settings(), re.MULTILINE)
    described = {(top, key) for top, rows in tables for key in re.findall(r"`(\w+)` \| secret", rows)}

    settings = (
        with_every_secret("http://localhost", lambda _: ..., login) for login in ("password", "token")
    )
    assert {place for table in settings for place in hidden(table)} == described


def test_commands_that_need_no_secret_work_when_none_can_be_read(tmp_path):
    config, history = tmp_path / "loadvane.toml", tmp_path / "history.csv"
    config.write_text(tomlkit.dumps(with_every_secret("http://127.0.0.1:9", lambda _: {"file": "forbidden"})))
    history.write_text("time,main\n" + "".join(f"2026-03-02T0{n}:00Z,4{n}\n" for n in range(6)))

    for arguments in (
        ["import", history],
        ["export", "--out", tmp_path / "out"],
        ["alarms"],
        ["models"],
        ["backup", tmp_path / "backup.zip"],
        ["restore", tmp_path / "backup.zip"],
    ):
        assert command(config, *arguments).exception is None, arguments
    assert "not running" in command(config, "status").output


def test_no_secret_shows_anywhere_while_every_server_refuses_it(tmp_path, mosquitto, monkeypatch):
    secrets = []

    def hide(form):
        number = len(secrets)
        secrets.append(f"planted-{number}-secret")
        text, name = form.format(secrets[-1]), f"SECRET_{number}"
        monkeypatch.setenv(name, text)
        (tmp_path / name).write_text(text)
        return [text, {"file": name}, {"env": name}][number % 3]

    def sent():
        text = " ".join(
            f"{request.path} {request.query} {request.headers}" for request in list(server.requests)
        )
        return text + " ".join(b64decode(login).decode() for login in re.findall(r"Basic (\S+)", text))

    with stand_in(lambda _: (401, b"no")) as server, Daemon(tmp_path, mosquitto, "") as daemon:
        table, other = with_every_secret(server.url, hide), tmp_path / "token.toml"
        table["mqtt"]["url"], table["http"]["listen"] = mosquitto.url, f"127.0.0.1:{daemon.port}"
        daemon.config.write_text(tomlkit.dumps(table))
        influxdb = {"url": server.url, "database": "building", "token": hide("{}")}
        other.write_text(tomlkit.dumps(table | {"influxdb": influxdb}))
        settings = load_settings(daemon.config)
        token, broker_password = settings.http.read_token(), settings.mqtt.password.read()
        daemon.start()

        check = "check", "--seconds", 1
        results = [command(path, *check) for path in (daemon.config, other)]
        results.append(command(daemon.config, "notify", "test"))
        used = set(secrets) - {token, broker_password}
        daemon.wait_for(lambda: all(secret in sent() for secret in used), "every secret to be used")
        for arguments in ["status"], ["status", "--json"], ["backup", tmp_path / "backup.zip"]:
            results.append(command(daemon.config, *arguments))
        with httpx.Client(
            base_url=daemon.url, headers={"Authorization": f"Bearer {token}"}, timeout=60
        ) as web:
            pages = [web.get(path).raise_for_status() for path in PAGES + DATA]

    with ZipFile(tmp_path / "backup.zip") as backup:
        stored = [backup.read(name).decode("latin-1") for name in backup.namelist()]
    said = [f"{result.output} {result.exception}" for result in results]
    seen = [
        *said,
        *(f"{p.headers.raw} {p.text}" for p in pages),
        daemon.log.read_text(),
        repr(settings),
        *stored,
    ]
    assert all("401" in text for text in (*said[:5], daemon.log.read_text()))
    for secret in secrets:
        assert not [
            text for text in seen if secret in text or b64encode(f"me:{secret}".encode()).decode() in text
        ]
