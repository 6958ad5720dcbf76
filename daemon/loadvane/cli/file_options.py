"""The options for reading a history file, which `import` and `backtest` share."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from loadvane.errors import SettingsError

if TYPE_CHECKING:
    from loadvane.config.point import PointKind
    from loadvane.files.options import ReadOptions

_PANEL = "Reading the file"

FileArgument = Annotated[Path, typer.Argument(metavar="FILE", help="A CSV, Excel or Parquet file.")]
MultiplyOption = Annotated[
    bool | None,
    typer.Option(
        "--multiply/--no-multiply",
        help="Whether the points' multipliers apply to the file. By default they do.",
        rich_help_panel=_PANEL,
    ),
]


def _option(flag: str, text: str, metavar: str | None = None) -> Any:
    return typer.Option(flag, help=text, metavar=metavar, rich_help_panel=_PANEL)


def _read_options(
    renames: Annotated[
        list[str] | None,
        _option("--map", "Give a series a point's name. Several with one name are added up.", "SERIES=NAME"),
    ] = None,
    units: Annotated[list[str] | None, _option("--unit", "A series' unit.", "SERIES=UNIT")] = None,
    kinds: Annotated[
        list[str] | None, _option("--kind", "power, counter, energy or sensor.", "SERIES=KIND")
    ] = None,
    date_order: Annotated[
        Literal["dmy", "mdy", "ymd"] | None, _option("--date-order", "Of 01/02/26.")
    ] = None,
    decimal: Annotated[Literal["point", "comma"] | None, _option("--decimal", "The decimal mark.")] = None,
    stamps: Annotated[
        Literal["start", "end"] | None, _option("--stamps", "Which end of its interval a row is timed at.")
    ] = None,
    file_timezone: Annotated[
        str | None, _option("--file-timezone", "The zone of its times, if not the site's.", "ZONE")
    ] = None,
    time_column: Annotated[str | None, _option("--time-column", "The column of times.", "NAME")] = None,
    id_columns: Annotated[
        list[str] | None, _option("--id-column", "A column that says which series a row is of.", "NAME")
    ] = None,
    sheet: Annotated[str | None, _option("--sheet", "The sheet of a workbook.", "NAME")] = None,
    separator: Annotated[str | None, _option("--separator", 'One character, or "tab".', "CHARACTER")] = None,
    encoding: Annotated[str | None, _option("--encoding", "Such as cp1252, if not UTF-8.", "NAME")] = None,
) -> "ReadOptions":
    from loadvane.config.section import check_timezone
    from loadvane.files.options import ReadOptions

    separator = "\t" if separator in ("tab", r"\t") else separator
    if separator is not None and (len(separator) != 1 or not separator.isascii() or separator in '"\r\n'):
        raise SettingsError('--separator should be one character, such as ";", or "tab".')
    try:
        check_timezone(file_timezone or "UTC")
    except ValueError as error:
        raise SettingsError(f"--file-timezone {error}.") from None
    return ReadOptions(
        encoding=encoding,
        separator=separator,
        sheet=sheet,
        time_column=time_column,
        id_columns=tuple(id_columns or ()),
        date_order=date_order,
        decimal=decimal,
        stamps=stamps,
        file_timezone=file_timezone,
        renames=_pairs("--map", renames),
        units=_pairs("--unit", units),
        kinds=point_kinds(_pairs("--kind", kinds)),
    )


def reads_a_file(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command all these options, and pass them to it as its parameter `options`."""
    shared = inspect.signature(_read_options).parameters
    own = [each for each in inspect.signature(command).parameters.values() if each.name != "options"]

    @functools.wraps(command)
    def with_options(**given: Any) -> None:
        options = _read_options(**{name: given.pop(name) for name in shared})
        command(options=options, **given)

    parameters = [*own, *shared.values()]
    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_options


def point_kinds(names: dict[str, str]) -> dict[str, "PointKind"]:
    from loadvane.config.point import PointKind

    if not set(names.values()) <= set(PointKind):
        raise SettingsError(f"--kind should end in one of: {', '.join(PointKind)}.")
    return {series: PointKind(name) for series, name in names.items()}


def _pairs(flag: str, texts: list[str] | None) -> dict[str, str]:
    """Each text is SERIES=WHAT, or only WHAT for every series."""
    by_series = {}
    for text in texts or ():
        series, _, said = (part.strip() for part in text.rpartition("="))
        if not said:
            raise SettingsError(f'{flag} "{text}" has nothing after the equals sign.')
        by_series[series] = said
    return by_series
