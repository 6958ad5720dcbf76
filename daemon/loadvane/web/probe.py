"""Ask a running daemon how it is."""

from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException  # httpx would add a third to the time of `status`
from typing import Any

import msgspec

from loadvane.config.http import Http
from loadvane.errors import SettingsError

TIMEOUT_SECONDS = 5


def ask_health(http: Http) -> dict[str, Any]:
    host, port = http.address
    host, headers = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host), {}
    with suppress(SettingsError):  # a user who may not read the token still learns the status
        if token := http.read_token():
            headers["Authorization"] = f"Bearer {token}"
    try:
        with closing(HTTPConnection(host, port, timeout=TIMEOUT_SECONDS)) as connection:
            connection.request("GET", "/healthz", headers=headers)
            answer = connection.getresponse()
            if body := answer.read():
                return {"status": "unknown", "problems": {}} | msgspec.json.decode(body, type=dict)
            hidden = {"http": "Any problems are hidden, because the daemon's http.token could not be given."}
            return {"status": "running" if answer.status == 200 else "not subscribed", "problems": hidden}
    except (OSError, HTTPException, msgspec.DecodeError):
        return {"status": f"not running (no answer at {http.listen})", "problems": {}}
