import re
import shlex

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from loadvane.cli import app


def commands(group, path=()):
    for name, command in group.commands.items():
        is_group = hasattr(command, "commands")
        if not is_group or command.invoke_without_command:
            yield " ".join((*path, name))
        if is_group:
            yield from commands(command, (*path, name))


def help_of(command):
    return CliRunner().invoke(app, [*command.split(), "--help"], env={"COLUMNS": "300"}).output


@pytest.mark.parametrize("command", list(commands(get_command(app))))
def test_help_has_an_example_that_uses_only_real_options(command):
    text = help_of(command)
    description, _, options = text.partition("╭")
    examples = re.findall(rf"Examples?:[\s\S]*?(loadvane {command}\b.*)", text)

    assert examples, description
    for word in shlex.split(examples[0]):
        assert not word.startswith("--") or re.search(rf"│.*{word}\b", options), word
