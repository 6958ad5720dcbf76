"""The days that the events of an iCalendar file cover."""

from datetime import date, datetime, timedelta
from itertools import islice, takewhile
from pathlib import Path
from typing import Any

Days = tuple[date, date]  # the first and the last

MAX_BYTES = 2_000_000
MAX_EVENTS = 10_000
# Events that repeat for ever are followed between these dates, which do not depend on the day of loading.
_EARLIEST, _LATEST = date(2000, 1, 1), date(2050, 1, 1)
_WITHIN_A_DAY = {"HOURLY", "MINUTELY", "SECONDLY", "BYHOUR", "BYMINUTE", "BYSECOND"}


def days_in_calendar(path: Path, match: str | None) -> list[Days]:
    """Raises a ValueError that says what is wrong with the file."""
    import icalendar
    import recurring_ical_events

    content = _read(path)
    try:
        calendar = icalendar.Calendar.from_ical(content)
        events = calendar.walk("VEVENT")
        for event in events:
            _check(event)
        # An event that was moved may have its own title, so a series is kept whole until it is unrolled.
        wanted = {str(event.get("UID")) for event in events if _is_wanted(event, match)}
        calendar.subcomponents = [
            part for part in calendar.subcomponents if part.name != "VEVENT" or str(part.get("UID")) in wanted
        ]
        unrolled = recurring_ical_events.of(calendar).after(_EARLIEST)
        occurrences = list(
            islice(takewhile(lambda event: _days(event)[0] < _LATEST, unrolled), MAX_EVENTS + 1)
        )
        days = sorted({_days(event) for event in occurrences if _is_wanted(event, match)})
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError) as error:
        raise ValueError(f"{path} is not a usable iCalendar (.ics) file: {error!s:.200}") from None
    if len(occurrences) > MAX_EVENTS:
        raise ValueError(f"{path} has over {MAX_EVENTS:,} events, counting repeats; pick some with match")
    if not days:
        titles = islice(dict.fromkeys(f'"{_title(event):.60}"' for event in events), 10)
        wrong = f'no event with "{match}" in its title' if match else "no events"
        raise ValueError(
            f"{path} has {wrong} between 2000 and 2050; its titles: {', '.join(titles) or 'none'}"
        )
    return days


def _read(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"{path} is over {MAX_BYTES:,} bytes, the limit for a calendar")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise ValueError(f"cannot read the calendar {path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text (at byte {error.start}); save it as UTF-8") from None


def _check(event: Any) -> None:
    if "DTSTART" not in event:
        raise ValueError(f'the event "{_title(event)}" has no start')
    rules = event.get("RRULE", [])
    for rule in rules if isinstance(rules, list) else [rules]:
        if _WITHIN_A_DAY & {*rule.get("FREQ", ()), *(part for part in rule if len(rule[part]) > 1)}:
            raise ValueError(f'the event "{_title(event)}" repeats within a day, but a period is whole days')


def _title(event: Any) -> str:
    return str(event.get("SUMMARY", ""))


def _is_wanted(event: Any, match: str | None) -> bool:
    cancelled = str(event.get("STATUS", "")).upper() == "CANCELLED"
    return not cancelled and (match or "").casefold() in _title(event).casefold()


def _days(event: Any) -> Days:
    """An event's end is the first moment after it, so one that ends at midnight leaves that day out."""
    start, end = event.start, event.end
    if isinstance(start, datetime):
        return start.date(), max(start, end - timedelta(seconds=1)).date()
    return start, max(start, end - timedelta(days=1))
