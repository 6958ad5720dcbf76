"""The HTTP application."""

from collections.abc import Awaitable, Callable, Sequence

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.responses import JSONResponse

from loadvane.alarms.actions import AlarmAction
from loadvane.config.settings import Settings
from loadvane.health import Part
from loadvane.web.alarms import alarm_routes
from loadvane.web.guard import check_request
from loadvane.web.metrics import metrics_routes


def build_app(
    settings: Settings,
    parts: Sequence[Part],
    is_subscribed: Callable[[], bool],
    submit: Callable[[AlarmAction], str],
) -> FastAPI:
    # The interactive documentation pages would load their scripts from the internet.
    app = FastAPI(title="loadvane", docs_url=None, redoc_url=None, openapi_url="/api/v1/openapi.json")
    app.include_router(alarm_routes(settings, submit))
    app.include_router(metrics_routes(settings, parts))

    @app.middleware("http")
    async def guard(request: Request, call_next: Callable[[Request], Awaitable[Response]]) -> Response:
        try:
            check_request(settings.http, request)
        except HTTPException as refusal:
            if request.scope["path"] == "/healthz":
                # A probe needs no token, but learns no more than the status.
                return Response(status_code=200 if is_subscribed() else 503)
            return JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
        return await call_next(request)

    @app.get("/healthz")
    def healthz() -> JSONResponse:
        """200 while subscribed to the broker, and otherwise 503. Lesser problems are in the body."""
        healths, subscribed = {part.name: part.health() for part in parts}, is_subscribed()
        problems = {name: health.problem for name, health in healths.items() if health.problem}
        body = {
            "status": "not subscribed" if not subscribed else "degraded" if problems else "ok",
            "problems": problems,
            "figures": {name: health.figures for name, health in healths.items() if health.figures},
        }
        return JSONResponse(body, 200 if subscribed else 503)

    return app
