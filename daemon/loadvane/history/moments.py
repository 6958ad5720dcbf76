"""Times that a user gives as options."""

from datetime import datetime, timedelta

from loadvane.clock import on_site_clock
from loadvane.errors import SettingsError


def moment(text: str, timezone: str, flag: str, *, end_of_day: bool = False) -> int:
    """Without an offset it is in `timezone`. With `end_of_day`, a bare date includes all of that day."""
    try:
        time = datetime.fromisoformat(text.strip())
        time += timedelta(days=end_of_day and len(text.strip()) <= len("2026-03-01"))
        return on_site_clock(time, timezone)
    except (ValueError, OverflowError):
        raise SettingsError(
            f'{flag} "{text}" should be a time such as 2026-03-01 or 2026-03-01T14:00.'
        ) from None
