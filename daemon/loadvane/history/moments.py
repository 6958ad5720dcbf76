"""Times that a user gives as options."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from loadvane.clock import millis
from loadvane.errors import SettingsError


def moment(text: str, timezone: str, flag: str, *, end_of_day: bool = False) -> int:
    """Without an offset it is in `timezone`. With `end_of_day`, a bare date includes all of that day."""
    try:
        time = datetime.fromisoformat(text.strip())
        time += timedelta(days=end_of_day and len(text.strip()) <= len("2026-03-01"))
        return millis(time if time.tzinfo else time.replace(tzinfo=ZoneInfo(timezone)))
    except (ValueError, OverflowError):
        raise SettingsError(
            f'{flag} "{text}" should be a time such as 2026-03-01 or 2026-03-01T14:00.'
        ) from None
