import httpx
import pytest

from loadvane import clock
from loadvane.notify.channels import DeliveryError
from loadvane.notify.senders import courier_for
from tests.servers import Server, find_program
from tests.timeline import Timeline, high, office


class Alertmanager(Server):
    def __init__(self, folder):
        super().__init__(folder)
        self.url = f"http://127.0.0.1:{self.port}"
        (folder / "settings.yml").write_text("route: {receiver: nobody}\nreceivers: [{name: nobody}]\n")
        self.command = [
            find_program("prometheus-alertmanager"),
            f"--config.file={folder / 'settings.yml'}",
            f"--storage.path={folder / 'data'}",
            f"--web.listen-address=127.0.0.1:{self.port}",
            "--cluster.listen-address=",
        ]

    def firing(self, label):
        return [alert["labels"][label] for alert in httpx.get(f"{self.url}/api/v2/alerts").json()]


def test_a_real_alertmanager_follows_an_alarm_through_its_life(db, tmp_path):
    with Alertmanager(tmp_path / "alertmanager") as server:
        settings = office(tmp_path, notify={"routes": {"am": {"via": "alertmanager", "url": server.url}}})
        main = Timeline(db, settings)

        def firing():
            courier_for(settings, "am").deliver(db, clock.now())
            return server.firing("severity")

        main.step(9, high(), high(5, key="small"))
        assert firing() == ["major"]
        main.step(10, high(90))
        assert firing() == ["critical"]

        server.stop()
        with pytest.raises(DeliveryError):
            firing()
        server.start()
        assert firing() == ["critical"]

        main.act(10.5, "out_of_service")
        assert firing() == []
        main.act(10.6, "in_service")
        assert firing() == ["critical"]
        main.step(11)
        assert firing() == []

        courier_for(settings, "am").send_test(clock.now())
        assert server.firing("alertname") == ["LoadvaneTest"]
