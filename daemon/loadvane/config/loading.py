"""Read a settings file, and say what is wrong with it."""

import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from loadvane.config.settings import Settings
from loadvane.errors import SettingsError

AnySection = TypeVar("AnySection", bound=BaseModel)

MAX_BYTES = 16_000_000
# A wrong value is quoted back to the user, unless it may be or hold a secret.
_SECRET_WORDS = ("pass", "token", "key", "secret", "url", "proxy", "header", "notify")


def load_settings(path: Path) -> Settings:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise SettingsError(f"{path} is over {MAX_BYTES:,} bytes, the limit for a settings file.")
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise SettingsError(f"Cannot read the settings file {path}: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        raise SettingsError(f"{path} is not UTF-8 text (at byte {error.start}). Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        # The line is not quoted, because it may hold a secret.
        advice = (
            ' Use straight quotes and plain spaces, as in unit = "kW".'
            if "Invalid value" in str(error)
            else ""
        )
        raise SettingsError(f"{path} is not valid TOML: {error}.{advice}") from None
    return parse_settings(table, str(path), path.absolute().parent)


def parse_settings(table: Mapping[str, Any], origin: str, folder: Path = Path()) -> Settings:
    try:
        return Settings.model_validate(table, context={"folder": folder})
    except ValidationError as error:
        faults = "".join(f"\n  {_explain(details)}" for details in error.errors())
        raise SettingsError(f"Wrong settings in {origin}:{faults}") from None


def section_from_options(form: type[AnySection], options: Mapping[str, object]) -> AnySection:
    """For a command whose options are named after a section's keys."""
    try:
        return form.model_validate(options, context={"folder": Path.cwd()})
    except ValidationError as error:
        first = error.errors()[0]
        flag = "".join(f"--{key}: " for key in first["loc"][:1]).replace("_", "-")
        raise SettingsError(f"{flag}{_what_is_wrong(first)}.") from None


def _what_is_wrong(details: ErrorDetails) -> str:
    return details["msg"].removeprefix("Value error, ").removeprefix("Input ")


def _explain(details: ErrorDetails) -> str:
    place = details["loc"]
    key = ".".join(map(str, place))
    if details["type"] == "extra_forbidden":
        known = list(_fields_at(place[:-1]))
        likely = get_close_matches(str(place[-1]).lower(), known, 1)
        advice = f'Did you mean "{likely[0]}"?' if likely else f"The keys here are: {', '.join(known)}."
        return f"{key}: unknown key. {advice}"
    if details["type"] == "missing":
        field = _fields_at(place[:-1]).get(str(place[-1]))
        return f"{key}: missing. {getattr(field, 'description', None) or ''}"
    if details["type"] in ("model_type", "dict_type"):
        return f"{key}: should be a table, such as [{key}]"
    value = details["input"]
    if isinstance(value, str | int | float) and not any(word in key for word in _SECRET_WORDS):
        key += f" = {value!r:.80}"
    return f"{key}: {_what_is_wrong(details)}" if key else _what_is_wrong(details)


def _fields_at(place: tuple[int | str, ...]) -> Mapping[str, Any]:
    """The keys that the table at `place` may have."""
    annotation: Any = Settings
    for key in place:
        if get_origin(annotation) in (dict, list, tuple):
            annotation = get_args(annotation)[get_origin(annotation) is dict]
        elif field := getattr(annotation, "model_fields", {}).get(key):
            annotation = field.annotation
        if type(None) in get_args(annotation):
            annotation = get_args(annotation)[0]
    is_section = isinstance(annotation, type) and issubclass(annotation, BaseModel)
    return annotation.model_fields if is_section else {}
