"""Write the settings reference from the settings model."""

import sys
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from enum import Enum
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import tomlkit
from pydantic.fields import FieldInfo

from loadvane.config.outbound import Outbound
from loadvane.config.secrets import Secret
from loadvane.config.section import Section
from loadvane.config.settings import Settings

INTRODUCTION = """\
# Settings

<!-- Made from the settings model by `make settings`. Change the descriptions there. -->

The settings are one TOML file: `/etc/loadvane/loadvane.toml`, unless `--config` or `LOADVANE_CONFIG` names
another. [deploy/loadvane.toml](../deploy/loadvane.toml) is an example. Only a site with a time zone and one
point is required. An unknown key is refused.

| Type | Written as |
|---|---|
| duration | `"30s"`, `"15min"`, `"2h"`, `"7d"` or `"4w"` |
| path | Text. A relative path starts from the folder of the settings file |
| secret | `"text"`, `{ file = "PATH" }` or `{ env = "NAME" }`. See [Secrets](install.md#secrets) |
"""
TYPES = {
    bool: "true or false",
    date: "date",
    datetime: "date and time",
    float: "number",
    int: "whole number",
    Path: "path",
    Secret: "secret",
    str: "text",
    time: "time of day",
    timedelta: "duration",
}
BOUNDS = {"gt": "over", "ge": "at least", "lt": "under", "le": "at most"}
UNITS = {"d": 86400, "h": 3600, "min": 60, "s": 1}


def describe_settings() -> str:
    return "\n".join([INTRODUCTION, *_section(Settings, "", "## At the top\n")])


def _section(model: type[Section], place: str, heading: str) -> Iterator[str]:
    rows, below = [], []
    for key, field in sorted(model.model_fields.items(), key=lambda item: _is_rare(model, item[0])):
        kind, name = _bare(field.annotation), f"{place}.{key}".lstrip(".")
        origin, inner = get_origin(kind), [_bare(each) for each in get_args(kind)]
        if _is_table(kind):
            table, title = kind, f"[{name}]"
        elif origin is dict and _is_table(inner[1]):
            table, name, title = inner[1], f"{name}.NAME", f"[{name}.NAME]"
        elif origin is tuple and _is_table(inner[0]):
            table, title = inner[0], f"[[{name}]]"
        elif field.description:
            cells = f"`{key}`", _type(kind) + _bounds(field), _default(field), field.description
            rows.append(
                "| " + " | ".join(cell.replace("|", "\\|").replace("<", "&lt;") for cell in cells) + " |"
            )
            continue
        else:
            raise ValueError(f"{name} has no description")
        note = " ".join(filter(None, ["Optional." if field.default is None else "", field.description]))
        note = note.removeprefix("By name.").strip()  # the heading says so
        below += _section(table, name, f"## `{title}`\n" + (note and f"\n{note}\n"))
    yield heading
    if rows:
        yield from ["| Key | Type | Default | Meaning |", "|---|---|---|---|", *rows, ""]
    yield from below


def _is_rare(model: type[Section], key: str) -> bool:
    return issubclass(model, Outbound) and key in Outbound.model_fields


def _is_table(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, Section) and kind is not Secret


def _bare(kind: Any) -> Any:
    """Without its validators, and without None."""
    inner = [each for each in get_args(kind) if each is not NoneType]
    is_optional = get_origin(kind) in (Union, UnionType) and len(inner) == 1
    return _bare(inner[0]) if is_optional or get_origin(kind) is Annotated else kind


def _type(kind: Any) -> str:
    kind = _bare(kind)
    origin, inner = get_origin(kind), get_args(kind)
    if origin is Literal or (isinstance(kind, type) and issubclass(kind, Enum)):
        return ", ".join(f"`{_toml(choice)}`" for choice in inner or kind)
    if origin in (Union, UnionType):
        return " or ".join(_type(each) for each in inner if each is not NoneType)
    if origin is tuple:
        return f"list of {_type(inner[0])}" if inner[-1] is ... else f"[{', '.join(map(_type, inner))}]"
    return f"table of {_type(inner[1])}" if origin is dict else TYPES[kind]


def _bounds(field: FieldInfo) -> str:
    limits = ((words, getattr(rule, key, None)) for rule in field.metadata for key, words in BOUNDS.items())
    return "".join(f", {words} {_toml(limit)}" for words, limit in limits if limit is not None)


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    return "" if value in (None, "", (), {}) else f"`{_toml(value)}`"


def _toml(value: Any) -> str:
    if isinstance(value, timedelta):
        seconds = value.total_seconds()
        value = next(f"{seconds / size:g}{unit}" for unit, size in UNITS.items() if seconds % size == 0)
    if isinstance(value, tuple):
        return f"[{', '.join(map(_toml, value))}]"
    return tomlkit.item(str(value) if isinstance(value, Enum | Path) else value).as_string()


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(describe_settings(), encoding="utf-8")
