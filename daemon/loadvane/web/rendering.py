"""Fill in the console's templates."""

from datetime import datetime
from functools import partial
from http import HTTPStatus
from typing import Any
from urllib.parse import urlencode

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import ChoiceLoader, PackageLoader
from starlette.exceptions import HTTPException

from loadvane import clock
from loadvane.alarms.actions import LONGEST_COMMENT, LONGEST_NAME, Verb, refusal
from loadvane.alarms.urgency import Status, status_of
from loadvane.config.settings import Settings
from loadvane.report.page import environment
from loadvane.web.assets import asset_address
from loadvane.web.health import Vitals


class Renderer:
    def __init__(self, settings: Settings, vitals: Vitals, has_token: bool) -> None:
        self._vitals, self._jinja = vitals, environment()
        self._jinja.loader = ChoiceLoader(
            [PackageLoader("loadvane.web"), PackageLoader("loadvane.report", "assets")]
        )
        self._jinja.auto_reload = False
        self._jinja.filters["millis"] = _millis
        self._jinja.globals |= {
            "settings": settings,
            "has_token": has_token,
            "asset": asset_address,
            "Status": Status,
            "Verb": Verb,
            "status_of": status_of,
            "refusal": refusal,
            "local": clock.local,
            "longest": {"name": LONGEST_NAME, "comment": LONGEST_COMMENT},
        }

    def page(self, request: Request, name: str, /, **values: Any) -> HTMLResponse:
        return HTMLResponse(self._render(request, name, daemon=self._vitals.healthz(), **values))

    def refusal(self, request: Request, error: HTTPException) -> HTMLResponse:
        """It may go to a stranger, so it says nothing of the daemon."""
        name = "sign_in" if error.status_code == HTTPStatus.UNAUTHORIZED else "refusal"
        page = self._render(request, name, heading=HTTPStatus(error.status_code).phrase, detail=error.detail)
        return HTMLResponse(page, error.status_code, error.headers)

    def _render(self, request: Request, name: str, /, **values: Any) -> str:
        # Every link is relative, so that a proxy can serve the console under any path.
        root = "../" * (request.scope["path"].count("/") - 1) or "./"
        page = self._jinja.get_template(f"{name}.html")
        return page.render(
            values, link=partial(_link, root), now=clock.now(), query=dict(request.query_params)
        )


def _link(root: str, path: str = "", /, **query: object) -> str:
    given = urlencode({name: value for name, value in query.items() if value})
    return f"{root}{path}?{given}" if given else root + path


def _millis(time: datetime | str) -> int:
    return clock.millis(datetime.fromisoformat(time) if isinstance(time, str) else time)
