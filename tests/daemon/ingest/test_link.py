import json
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
import trustme
from paho.mqtt.client import CallbackAPIVersion, Client, MQTTv5
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from loadvane.broker import hang_up
from loadvane.errors import SettingsError
from loadvane.ingest.intake import Intake
from loadvane.ingest.link import BrokerError, Link
from tests.daemon.ingest.rig import publish, running, settings_of, wait_for_readings
from tests.servers import Mosquitto, find_program, free_port, wait_for

MAIN = {"main": {"topic": "bas/main"}}
OPEN = "allow_anonymous true\nmax_queued_messages 0\n"


def connect(**mqtt):
    with closing(Link(settings_of(MAIN, **mqtt).mqtt, "test", print, persistent=False)) as link:
        link.open()
        return link.client.is_connected()


@pytest.fixture
def certificates(tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "server.pem")
    client = authority.issue_cert("loadvane.test")
    client.cert_chain_pems[0].write_to_path(tmp_path / "client.pem")
    client.private_key_pem.write_to_path(tmp_path / "client.key")
    server = tmp_path / "server.pem"
    listener = f"cafile {tmp_path}/ca.pem\ncertfile {server}\nkeyfile {server}\nrequire_certificate true\n"
    files = {"ca_file": "ca.pem", "cert_file": "client.pem", "key_file": "client.key"}
    return listener, {key: tmp_path / name for key, name in files.items()}


@pytest.mark.parametrize("scheme", ["mqtts", "ws", "wss"])
def test_a_burst_arrives_whole_over_each_transport(tmp_path, certificates, scheme):
    tls, files = certificates if scheme != "ws" else ("", {})
    port = free_port()
    protocol = "protocol websockets\nsocket_domain ipv4\n" if scheme != "mqtts" else ""
    settings = settings_of(MAIN, tmp_path, url=f"{scheme}://127.0.0.1:{port}", **files)
    listener = f"listener {port} 127.0.0.1\n{protocol}{tls}"
    with Mosquitto(tmp_path / "broker", OPEN + listener) as broker, running(settings):
        publish(broker.port, [("bas/main", value) for value in range(300)])
        assert wait_for_readings(settings, "main", 300) == list(range(300))


@pytest.mark.parametrize("qos", [0, 1])
def test_a_message_is_read_whatever_its_properties_hold(mosquitto, tmp_path, qos):
    properties = Properties(PacketTypes.PUBLISH)
    properties.UserProperty = "source", "\ufeff" + "x" * 200
    settings, client = (
        settings_of(MAIN, tmp_path, url=mosquitto.url),
        Client(CallbackAPIVersion.VERSION2, protocol=MQTTv5),
    )
    with running(settings):
        client.connect("127.0.0.1", mosquitto.port)
        client.loop_start()
        client.publish("bas/main", 41.5, qos, properties=properties)
        assert wait_for_readings(settings, "main", 1) == [41.5]
    hang_up(client)


def test_tls_needs_a_trusted_broker_and_the_certificate_that_it_asks_for(tmp_path, certificates):
    listener, files = certificates
    with Mosquitto(tmp_path / "broker", OPEN + listener) as broker:
        url = f"mqtts://127.0.0.1:{broker.port}"
        with pytest.raises(BrokerError, match="certificate"):
            connect(url=url, cert_file=files["cert_file"], key_file=files["key_file"])
        with pytest.raises(BrokerError, match="mismatch"):
            connect(url=url.replace("127.0.0.1", "localhost"), **files)
        with pytest.raises(BrokerError, match="certificate"):
            connect(url=url, ca_file=files["ca_file"])
        with pytest.raises(BrokerError, match="scheme"):
            connect(url=broker.url)


@pytest.mark.parametrize("version", ["auto", "3.1.1"])
def test_a_login_is_used_and_its_refusal_reported(tmp_path, version):
    passwords = tmp_path / "passwords"
    subprocess.run([find_program("mosquitto_passwd"), "-c", "-b", passwords, "me", "s3 crét"], check=True)
    (tmp_path / "secret").write_text("s3 crét\n", encoding="utf-8")
    with Mosquitto(tmp_path / "broker", f"password_file {passwords}") as broker:
        login = {"url": broker.url, "username": "me", "version": version}
        assert connect(**login, password="s3 crét")
        assert connect(**login, password={"file": tmp_path / "secret"})
        with running(settings_of(MAIN, tmp_path, **login, password="guess"), wait=False) as intake:
            wait_for(lambda: "login was refused" in intake.health().problem)
            assert "guess" not in intake.health().problem
            assert intake.subscribed_since is None


def test_a_refused_subscription_is_reported_and_asked_again_and_the_others_are_heard(tmp_path, monkeypatch):
    # Mosquitto's plain ACL file grants every subscription, and then sends nothing.
    prefix = Path(find_program("mosquitto")).parents[1]
    plugin = next(
        each for level in ("", "*/") for each in prefix.glob(f"lib/{level}mosquitto_dynamic_security.so")
    )
    rules = {
        "defaultACLAccess": {"publishClientSend": True, "publishClientReceive": True, "unsubscribe": True},
        "roles": [
            {
                "rolename": "r",
                "acls": [
                    {"acltype": "subscribePattern", "topic": "bas/#", "allow": True},
                    {"acltype": "publishClientSend", "topic": "$CONTROL/#", "allow": True},
                ],
            }
        ],
        "groups": [{"groupname": "g", "roles": [{"rolename": "r"}]}],
        "anonymousGroup": "g",
    }
    (tmp_path / "rules.json").write_text(json.dumps(rules))
    secured = f"{OPEN}plugin {plugin}\nplugin_opt_config_file {tmp_path}/rules.json"
    with Mosquitto(tmp_path / "broker", secured) as broker:
        closed = {"other": {"topic": "closed/kw"}}
        with running(settings := settings_of(MAIN | closed, tmp_path, url=broker.url)) as intake:
            assert intake.health().problem == "The broker refused the subscription to closed/kw."
            publish(broker.port, [("bas/main", 1)])
            assert wait_for_readings(settings, "main", 1) == [1]
            monkeypatch.setattr("loadvane.ingest.intake._RESUBSCRIBE_SECONDS", 0)
            for is_allowed in (True, False):
                rule = {
                    "command": "setDefaultACLAccess",
                    "acls": [{"acltype": "subscribe", "allow": is_allowed}],
                }
                publish(broker.port, [("$CONTROL/dynamic-security/v1", json.dumps({"commands": [rule]}))])
                wait_for(lambda: intake.health().problem is None, "the subscription")
            assert intake.health().figures["connections"] == 1
        with running(settings_of(closed, tmp_path, url=broker.url), wait=False) as intake:
            wait_for(lambda: "refused the subscription" in intake.health().problem)
            assert intake.subscribed_since is None


@pytest.mark.parametrize(
    ("mqtt", "advice"),
    [
        ({"url": "localhost:1883"}, "should be like"),
        ({"url": "mqtt://me:hunter2@localhost"}, "username and password"),
        ({"password": "hunter2"}, "needs a username"),
        ({"ca_file": "ca.pem"}, "mqtts://"),
        ({"url": "mqtts://localhost", "ca_file": "missing.pem"}, "mqtt.ca_file"),
        ({"username": "me", "password": {"file": "missing"}}, "secret in missing"),
    ],
)
def test_wrong_broker_settings_stop_the_start_and_show_no_secret(mqtt, advice):
    with pytest.raises(SettingsError, match=advice) as error:
        Intake(settings_of(MAIN, **mqtt), print)
    assert "hunter2" not in str(error.value)
