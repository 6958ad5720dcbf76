"""The console's pages."""

from contextlib import suppress
from datetime import date
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request
from fastapi.responses import HTMLResponse

from loadvane import clock
from loadvane.alarms.urgency import worst_first
from loadvane.clock import millis
from loadvane.config.settings import Settings
from loadvane.pipeline.model_card import model_cards
from loadvane.store.alarms import find_alarm, find_alarms, history_of
from loadvane.store.browsing import judged_steps, page_of_alarms
from loadvane.web import sparkline
from loadvane.web.asking import EARLIEST_YEAR, LATEST_YEAR, Offset, find_subject, sites_named, store
from loadvane.web.health import Vitals, health_view
from loadvane.web.meter_page import LENGTHS, alarm_chart, days_around, meter_page
from loadvane.web.overview import Survey
from loadvane.web.rendering import Renderer

METERS_A_PAGE, ALARMS_A_PAGE, CARDS_A_PAGE, POINTS_A_PAGE = 60, 50, 10, 100
Date = Annotated[date | None, Query(ge=date(EARLIEST_YEAR, 1, 1), le=date(LATEST_YEAR, 12, 31))]


def page_routes(settings: Settings, vitals: Vitals, renderer: Renderer) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    @router.get("/")
    def overview(request: Request, site: str = "", offset: Offset = 0) -> HTMLResponse:
        with store(settings) as db:
            survey, lines = Survey(db, settings, sites_named(settings, site), clock.now()), {}
            view = survey.overview(offset, METERS_A_PAGE)
            for meter in (meter for own in view.sites for meter in own.meters):
                if meter.time:
                    key, end = (meter.site, meter.meter), millis(meter.time)
                    steps = judged_steps(db, survey.ids[key], end - sparkline.LENGTH, end + 1)
                    lines[key] = sparkline.sparkline(steps, settings.sites[meter.site].grid.step)
            paging = offset, METERS_A_PAGE, view.has_more
            return renderer.page(
                request, "overview", view=view, listed=survey.listed, lines=lines, paging=paging
            )

    @router.get("/meter")
    def meter(request: Request, site: str, name: str, first: Date = None, last: Date = None) -> HTMLResponse:
        with store(settings) as db:
            subject = find_subject(db, settings, site, name)
            survey = Survey(db, settings, [site], clock.now())
            return renderer.page(
                request,
                "meter",
                subject=subject,
                meter=survey.with_figures(survey.meter(site, name, subject.point, subject.stored)),
                pauses=survey.pauses_of(site, name),
                view=meter_page(db, subject, first, last, clock.now()),
                lengths=LENGTHS,
            )

    @router.get("/alarms")
    def alarms(request: Request, site: str = "", past: bool = False, offset: Offset = 0) -> HTMLResponse:
        with store(settings) as db:
            sites = sites_named(settings, site)
            listed = worst_first(find_alarms(db, sites=sites, listed=True))
            if past:
                found = page_of_alarms(db, sites, listed=False, limit=ALARMS_A_PAGE + 1, offset=offset)
            else:
                found = listed[offset:]
            shown, paging = found[:ALARMS_A_PAGE], (offset, ALARMS_A_PAGE, len(found) > ALARMS_A_PAGE)
            return renderer.page(request, "alarms", alarms=shown, count=len(listed), past=past, paging=paging)

    @router.get("/alarms/{alarm_id}")
    def alarm(request: Request, alarm_id: str) -> HTMLResponse:
        with store(settings) as db:
            alarm, now, subject = find_alarm(db, alarm_id), clock.now(), None
            if alarm.site not in settings.sites:
                raise HTTPException(404, f'This alarm\'s site, "{alarm.site}", is no longer in the settings.')
            with suppress(HTTPException):  # it is about the whole site, or a point that has left the settings
                subject = find_subject(db, settings, alarm.site, alarm.part or alarm.meter)
            return renderer.page(
                request,
                "alarm",
                alarm=alarm,
                subject=subject,
                chart=subject and alarm_chart(db, subject, alarm, now),
                days=days_around(alarm, settings.sites[alarm.site].timezone, now),
                history=history_of(db, alarm.id),
            )

    @router.get("/models")
    def models(request: Request, site: str = "", meter: str = "", offset: Offset = 0) -> HTMLResponse:
        with store(settings) as db:
            site = sites_named(settings, site)[0]
            cards = [card for card in model_cards(db, settings, site) if meter in ("", card.meter)][offset:]
            paging = offset, CARDS_A_PAGE, len(cards) > CARDS_A_PAGE
            return renderer.page(request, "models", name=site, cards=cards[:CARDS_A_PAGE], paging=paging)

    @router.get("/health")
    def health(request: Request, site: str = "", offset: Offset = 0) -> HTMLResponse:
        with store(settings) as db:
            view = health_view(db, settings, vitals, sites_named(settings, site), offset, POINTS_A_PAGE)
            paging = offset, POINTS_A_PAGE, offset + POINTS_A_PAGE < view.point_count
            return renderer.page(request, "health", view=view, paging=paging)

    return router
