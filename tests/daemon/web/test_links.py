import json

from loadvane.notify.senders import courier_for
from tests.stand_in import stand_in
from tests.timeline import Timeline, at, high, office


def test_notices_link_to_the_alarms_page(db, tmp_path):
    with stand_in(lambda _: (200, {})) as server:
        routes = {via: {"via": via, "url": server.url} for via in ("webhook", "alertmanager")}
        http = {"public_url": "https://energy.example/hq/", "token": "a-long-enough-secret"}
        settings = office(tmp_path, http=http, notify={"routes": routes})
        main = Timeline(db, settings)
        main.step(9, high())
        for route in routes:
            courier_for(settings, route).deliver(db, at(9.1), hurry=True)

    notice, (alert,) = (json.loads(request.lines[0]) for request in server.requests)
    link = f"https://energy.example/hq/alarms/{main.alarm.id}"
    assert (notice["text"].split()[-1], notice["alarms"][0]["url"], alert["generatorURL"]) == (link,) * 3
