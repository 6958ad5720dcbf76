"""The part of the HTTP API that shows meters, models and health."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query
from pydantic import AwareDatetime

from loadvane import clock
from loadvane.clock import DAY, millis
from loadvane.config.settings import Settings
from loadvane.pipeline.model_card import ModelCard, model_cards
from loadvane.web.asking import EARLIEST_YEAR, LATEST_YEAR, Limit, Offset, find_subject, sites_named, store
from loadvane.web.health import HealthView, Vitals, health_view
from loadvane.web.overview import Overview, Survey
from loadvane.web.series import Series, series_of


def api_routes(settings: Settings, vitals: Vitals) -> APIRouter:
    router = APIRouter(prefix="/api/v1")

    @router.get("/overview", tags=["meters"])
    def overview(site: str | None = None, offset: Offset = 0, limit: Limit = 1000) -> Overview:
        """Sites and their meters, worst first. `offset` and `limit` count meters."""
        with store(settings) as db:
            return Survey(db, settings, sites_named(settings, site), clock.now()).overview(offset, limit)

    @router.get("/series", tags=["meters"])
    def series(
        site: str, point: str, start: AwareDatetime | None = None, end: AwareDatetime | None = None
    ) -> Series:
        """A point's steps, normal and forecasts, and its latest outlook. By default, the last 7 days."""
        if any(time and not EARLIEST_YEAR <= time.year <= LATEST_YEAR for time in (start, end)):
            raise HTTPException(422, f"Times should be in the years {EARLIEST_YEAR} to {LATEST_YEAR}.")
        until = millis(end) if end else clock.now()
        since = millis(start) if start else until - 7 * DAY
        if since >= until:
            raise HTTPException(422, "The start should be before the end.")
        with store(settings) as db:
            return series_of(db, find_subject(db, settings, site, point), since, until)

    @router.get("/models", tags=["models"])
    def models(site: Annotated[str, Query(min_length=1)]) -> list[ModelCard]:
        """Each of a site's meters: its models' accuracy, their inputs, and their trainings."""
        with store(settings) as db:
            return model_cards(db, settings, *sites_named(settings, site))

    @router.get("/health", tags=["health"])
    def health(site: str | None = None, offset: Offset = 0, limit: Limit = 1000) -> HealthView:
        """The daemon's parts, each point's last reading, and what was wrong with the data."""
        with store(settings) as db:
            return health_view(db, settings, vitals, sites_named(settings, site), offset, limit)

    return router
