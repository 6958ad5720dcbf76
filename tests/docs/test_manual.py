"""The manual's examples, against the real settings model and the real command line."""

import re
import shlex
import tomllib
from pathlib import Path
from textwrap import dedent

import pytest
from typer.main import get_command

from loadvane.cli import app
from loadvane.config.loading import load_settings, parse_settings
from scripts.describe_settings import describe_settings

ROOT = Path(__file__).parents[2]
PAGES = {
    str(p.relative_to(ROOT)): p.read_text("utf-8") for p in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
}
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
INVOCATION = re.compile(r"(?:^|&& )(?:\$ )?(?:sudo |\w+=\S+ |\.venv/bin/)*loadvane (.+)")
COMMAND = get_command(app)
CALENDAR = (
    "BEGIN:VCALENDAR\nBEGIN:VEVENT\nSUMMARY:{}\nDTSTART;VALUE=DATE:20270301\nEND:VEVENT\nEND:VCALENDAR\n"
)


def blocks(*languages):
    for page, text in sorted(PAGES.items()):
        yield from ((page, dedent(body)) for language, body in FENCE.findall(text) if language in languages)


def command_lines():
    for page, block in blocks("sh", "console"):
        for line in block.replace("\\\n", " ").splitlines():
            if found := INVOCATION.search(line):
                yield page, re.split(r" (?:\||>|&&) ", found[1])[0]


def all_commands(command=COMMAND):
    yield command
    for below in getattr(command, "commands", {}).values():
        yield from all_commands(below)


def help_examples():
    for command in all_commands():
        for line in re.findall(r"Example: loadvane (.+)", f"{command.help}\n{command.epilog}"):
            yield "help", line


def complete(table, folder):
    """Add what an excerpt takes for granted: a site, the points that it names, and the files."""
    for site in table.setdefault("sites", {"hq": {}}).values():
        site.setdefault("timezone", "UTC")
        points = site.setdefault("points", {"main": {"unit": "kW"}})
        for point in list(points.values()):
            point.setdefault("kind", "power")
            for name in filter(
                None, [*point.get("add", []), *point.get("subtract", []), point.get("part_of")]
            ):
                points.setdefault(name, {"kind": point["kind"], "unit": point.get("unit", "")})
        if name := site.get("outdoor_temperature"):
            points.setdefault(name, {"kind": "sensor"})
    for period in table.get("periods", {}).values():
        if "calendar" in period:
            (folder / period["calendar"]).write_text(CALENDAR.format(period.get("match", "Closed")))
    return table


def find_command(words):
    command = COMMAND
    while words and hasattr(command, "commands") and words[0][0].islower():
        assert words[0] in command.commands, f"there is no command {words[0]}"
        command, words = command.commands[words[0]], words[1:]
    return command, words


def test_the_settings_reference_is_current():
    assert PAGES["docs/settings.md"] == describe_settings(), "run `make settings`"


@pytest.mark.parametrize(("page", "block"), list(blocks("toml")), ids=lambda text: text.split("\n")[0])
def test_each_excerpt_of_settings_is_valid(page, block, tmp_path):
    assert parse_settings(complete(tomllib.loads(block), tmp_path), page, tmp_path).sites


def test_the_example_settings_are_valid_as_they_stand():
    assert load_settings(ROOT / "deploy/loadvane.toml").sites


@pytest.mark.parametrize(("page", "line"), [*command_lines(), *help_examples()])
def test_each_command_line_parses(page, line):
    command, words = find_command(shlex.split(line, comments=True))

    assert "--help" in words or not command.make_context("loadvane", words).args


@pytest.mark.parametrize("page", sorted(PAGES))
def test_the_commands_and_options_in_running_text_exist(page):
    for mention in re.findall(r"`(?:sudo )?loadvane ([^`]+)`", FENCE.sub("", PAGES[page])):
        command, _ = find_command(mention.split())
        known = {name for option in command.params for name in option.opts + option.secondary_opts}
        assert set(re.findall(r"--[\w-]+", mention)) <= known | {"--help"}, mention


@pytest.mark.parametrize("page", sorted(PAGES))
def test_each_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^:)#]*)(?:#([^)]+))?\)", FENCE.sub("", PAGES[page])):
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
