"""What `--help` prints. The examples in it are run with those of the manual, from the generated reference."""

import re
import subprocess
import sys

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from housecall.cli import app
from housecall.cli.contents import EXAMPLES, SECTIONS, examples
from housecall.cli.group import walk

TOP = get_command(app)
COMMANDS = {path: command for path, command in walk(TOP) if not command.hidden}


def help_of(path):
    command = COMMANDS.get(path, TOP)
    return command.get_help(command.context_class(command, info_name=f"housecall {path}".strip()))


def test_every_command_has_a_section_and_an_example():
    assert sorted(name for names in SECTIONS.values() for name in names) == sorted(TOP.commands)
    assert EXAMPLES.keys() <= COMMANDS.keys()
    assert [path for path in COMMANDS if not examples(path)] == [], "add one to EXAMPLES in cli/contents.py"


def test_help_is_grouped_and_ends_with_examples():
    top, skills = (CliRunner().invoke(app, [*words, "--help"]).output for words in ([], ["skills"]))
    assert top.index("Start:") < top.index("  doctor") < top.index("Change production:") < top.index("  fix ")
    assert "\n  housecall skills rollback resources\n" in skills.partition("For example:")[2]


def test_help_says_what_is_declared_in_words():
    said = " ".join((help_of("tokens create") + help_of("findings snooze")).split())
    assert "Usage: housecall tokens create [OPTIONS] NAME Make" in said
    assert "One of: ingest, viewer, agent, responder, admin. Required." in said
    assert "in place of `default`. Repeatable." in said
    assert "[OPTIONS] ID... " in said
    assert "Default: 7d." in said


def test_no_help_shows_a_python_type():
    ugly = r"<[\w\[\]| ]+>|\{[A-Z.|]+\}|\[default|\[required|x>=|\bNone\b|\[\[|\.{4}"
    assert {path: found for path in ("", *COMMANDS) if (found := re.findall(ugly, help_of(path)))} == {}


def test_a_usage_error_shows_the_same_usage():
    assert CliRunner().invoke(app, ["show"], prog_name="housecall").stderr.startswith(help_of("show").split("\n")[0])


@pytest.mark.parametrize("columns", [40, 80, 200])
def test_help_fits_the_terminal_but_for_examples_which_can_be_pasted(columns, monkeypatch):
    monkeypatch.setenv("COLUMNS", str(columns))
    lines = [line for path in ("", *COMMANDS) for line in help_of(path).partition("For example:")[0].splitlines()]
    assert [line for line in lines if len(line) > min(columns, 100)] == []
    assert f"  {examples('correct')[0]}\n" in help_of("correct")


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("dia", "diagnose"), ("gate --wa", "--watch"), ("knowledge ", "add list search show delete")],
)
def test_the_shell_completes_commands_and_options(typed, offered):
    asked = {"_HOUSECALL_COMPLETE": "complete_bash", "COMP_WORDS": f"housecall {typed}"}
    asked["COMP_CWORD"] = str(len(typed.split(" ")))
    answer = subprocess.run([sys.executable, "-m", "housecall"], env=asked, capture_output=True, text=True)
    assert answer.stdout.split() == offered.split()
