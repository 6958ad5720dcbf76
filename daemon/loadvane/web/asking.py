"""What the pages and the API have in common: their parameters, and the store."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from fastapi import HTTPException, Query

from loadvane.config.settings import Settings
from loadvane.errors import ActionError
from loadvane.store.alarms import UnknownAlarmError
from loadvane.store.database import Database, open_database
from loadvane.store.points import StoredPoint, points_of
from loadvane.web.series import Subject

Offset = Annotated[int, Query(ge=0, le=10**9, description="How many to skip.")]
Limit = Annotated[int, Query(ge=1, le=10_000, description="The most to return.")]
EARLIEST_YEAR, LATEST_YEAR = 1971, 2199


@contextmanager
def store(settings: Settings) -> Iterator[Database]:
    try:
        with open_database(settings.state_dir) as db:
            yield db
    except ActionError as error:
        raise HTTPException(404 if isinstance(error, UnknownAlarmError) else 409, str(error)) from None


def sites_named(settings: Settings, site: str | None) -> list[str]:
    """That site, or all of them."""
    if site and site not in settings.sites:
        raise HTTPException(404, f'There is no site "{site:.80}".')
    return [site] if site else list(settings.sites)


def find_subject(db: Database, settings: Settings, site: str, name: str) -> Subject:
    own = settings.sites.get(site)
    stored = next((point for point in points_of(db, site) if point.name == name), None)
    if own is None or (point := own.point(name)) is None or not (stored or name in own.named_points):
        raise HTTPException(404, f'There is no point "{name:.80}" at a site "{site:.80}".')
    # No point has the id 0, so one that is not stored yet simply has nothing.
    return Subject(own, point, stored or StoredPoint(0, site, name, None, None, None))
