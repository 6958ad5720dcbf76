"""Ask a running daemon how it is."""

from typing import Any

import httpx

from loadvane.config.http import Http


def ask_health(http: Http) -> dict[str, Any]:
    host, port = http.address
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    headers = {"Authorization": f"Bearer {http.token.get_secret_value()}"} if http.token else {}
    try:
        url = httpx.URL(scheme="http", host=host, port=port, path="/healthz")
        return dict(httpx.get(url, headers=headers, trust_env=False).json())
    except (httpx.TransportError, ValueError):
        return {"status": f"not running (no answer at {http.listen})", "problems": {}}
