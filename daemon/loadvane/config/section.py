"""The base and the value types of every section of the settings."""

import re
from datetime import timedelta
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationInfo

_DURATION = re.compile(r"(\d{1,6}(?:\.\d+)?) ?(s|min|h|d|w)", re.IGNORECASE)
_UNITS = {"s": "seconds", "min": "minutes", "h": "hours", "d": "days", "w": "weeks"}


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


def parse_duration(text: object) -> timedelta:
    if isinstance(text, timedelta):
        return text
    match = _DURATION.fullmatch(str(text).strip())
    if match is None or not float(match[1]):
        raise ValueError('should be a length of time, such as "30s", "15min", "2h" or "7d"')
    return timedelta(**{_UNITS[match[2].lower()]: float(match[1])})


def check_timezone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        known = {zone.lower(): zone for zone in available_timezones()}
        likely = get_close_matches(name.lower(), known, 1, cutoff=0.5)
        example = known[likely[0]] if likely else "Europe/London"
        raise ValueError(f'should be a time zone, such as "{example}"') from None


def settings_folder(info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    return folder


def _beside_settings(path: Path, info: ValidationInfo) -> Path:
    try:
        return settings_folder(info) / path.expanduser()
    except RuntimeError:
        raise ValueError("starts with ~, but there is no such home folder") from None


Duration = Annotated[timedelta, BeforeValidator(parse_duration)]
TimeZone = Annotated[str, AfterValidator(check_timezone)]
# A relative path starts from the settings file, so that it is the same for the daemon and the command line.
FilePath = Annotated[Path, AfterValidator(_beside_settings)]
