"""The HTTP application: the console, the API and the health check, behind one guard."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import nullcontext
from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.gzip import GZipMiddleware
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from loadvane.alarms.actions import AlarmAction
from loadvane.config.settings import Settings
from loadvane.health import Part
from loadvane.web.alarms import alarm_routes
from loadvane.web.api import api_routes
from loadvane.web.assets import asset_routes
from loadvane.web.courtesy import Courtesy
from loadvane.web.guard import Guard
from loadvane.web.health import Healthz, Vitals
from loadvane.web.metrics import metrics_routes
from loadvane.web.pages import page_routes
from loadvane.web.rendering import Renderer
from loadvane.web.session import SESSION_PATH, session_routes

NEVER_KEPT_WAITING = ("/assets/", "/healthz", "/metrics", SESSION_PATH)
HEADERS = {
    # Plotly writes its own style sheets into the page. They can fetch nothing, as no source is allowed them.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data:; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def build_app(
    settings: Settings,
    parts: Sequence[Part],
    is_subscribed: Callable[[], bool],
    submit: Callable[[AlarmAction], str],
) -> FastAPI:
    guard, vitals = Guard(settings.http), Vitals(parts, is_subscribed)
    courtesy = Courtesy(vitals.count_messages)
    renderer = Renderer(settings, vitals, guard.has_token)
    # The interactive documentation pages would load their scripts from the internet.
    app = FastAPI(
        title="loadvane",
        version=version("loadvane"),
        docs_url=None,
        redoc_url=None,
        openapi_url="/api/v1/openapi.json",
    )
    app.include_router(alarm_routes(settings, submit))
    app.include_router(api_routes(settings, vitals))
    app.include_router(metrics_routes(settings, parts))
    app.include_router(session_routes(guard))
    app.include_router(page_routes(settings, vitals, renderer))
    app.include_router(asset_routes())
    app.add_middleware(GZipMiddleware, compresslevel=3)

    @app.get("/healthz", tags=["health"], responses={503: {"model": Healthz}})
    async def healthz(response: Response) -> Healthz:
        """200 while subscribed to the broker, and otherwise 503. Lesser problems are in the body."""
        response.status_code = 200 if is_subscribed() else 503
        return vitals.healthz()

    @app.exception_handler(HTTPException)
    async def refuse(request: Request, refusal: HTTPException) -> Response:
        if request.scope["path"].startswith("/api/") or "text/html" not in request.headers.get("accept", ""):
            return JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
        return renderer.refusal(request, refusal)

    @app.exception_handler(RequestValidationError)
    async def explain(request: Request, error: RequestValidationError) -> Response:
        # FastAPI's own answer would quote the input, which may be the token.
        faults = (f"{fault['loc'][-1]}: {fault['msg']}." for fault in error.errors())
        return await refuse(request, HTTPException(422, " ".join(faults)))

    @app.middleware("http")
    async def admit(request: Request, serve: Callable[[Request], Awaitable[Response]]) -> Response:
        path = request.scope["path"]
        try:
            guard.check_source(request)
            if not (path == SESSION_PATH or path.startswith("/assets/") or guard.knows(request)):
                raise HTTPException(401, "Send http.token as a bearer token.", {"WWW-Authenticate": "Bearer"})
        except HTTPException as refusal:
            # A probe needs no token, but learns no more than the status.
            probed = Response(status_code=200 if is_subscribed() else 503)
            response = probed if path == "/healthz" else await refuse(request, refusal)
        else:
            is_browsing = request.method == "GET" and not path.startswith(NEVER_KEPT_WAITING)
            async with courtesy.turn() if is_browsing else nullcontext():
                response = await serve(request)
        for name, value in HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    return app
