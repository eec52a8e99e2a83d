"""The same thing is spelt the same way in every command."""

import json
from collections import defaultdict

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from housecall.cli import app
from housecall.cli.contents import WITHOUT_DATABASE
from housecall.cli.conventions import Listing
from housecall.cli.group import walk
from housecall.cli.help import is_argument, subcommands
from tests.explained import busy

COMMANDS = {path: command for path, command in walk(get_command(app)) if not command.hidden}
PARAMETERS = [(path, each) for path, command in COMMANDS.items() for each in command.params if not each.hidden]

# Flags that name a file to read in one command and to write in another, or a number in one and a file in another.
TWO_FORMS = {"--bundle", "--out", "--policy", "--steps", "--task"}


def housecall(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


def uses(what):
    found = defaultdict(set)
    for _, each in PARAMETERS:
        if not is_argument(each):
            found[each.opts[0]].add(getattr(each, what))
    return found


def test_every_argument_and_option_is_named_and_explained():
    assert [(path, each.name) for path, each in PARAMETERS if not each.help] == []
    assert [(path, each.name) for path, each in PARAMETERS if not (each.metavar or each.is_flag)] == []


def test_a_flag_takes_one_kind_of_value():
    metavars = uses("metavar")
    assert {flag for flag, names in metavars.items() if len(names) > 1} == TWO_FORMS
    assert not {"AGE", "DIR", "FIX", "SESSION"} & {each.metavar for _, each in PARAMETERS}
    assert {flag for flag, names in metavars.items() if "TIME" in names} == {"--at", "--started-at"}


@pytest.mark.parametrize("flag", ["--json", "--limit", "--html", "--markdown", "--verbose", "--no-model", "--seen"])
def test_a_shared_flag_has_one_wording(flag):
    assert len(uses("help")[flag]) == 1


def test_things_are_listed_shown_and_deleted_by_those_words():
    verbs = {name for command in COMMANDS.values() for name in subcommands(command)}
    assert {"list", "show", "delete"} <= verbs
    assert not verbs & {"ls", "get", "describe", "remove", "rm", "forget"}


@pytest.mark.parametrize("group", [path for path, command in COMMANDS.items() if "list" in subcommands(command)])
def test_a_group_lists_when_no_command_is_named(group):
    if group == "stabilize":  # which is a command itself
        assert not isinstance(COMMANDS[group], Listing)
        return
    bare, named = housecall(group), housecall(group, COMMANDS[group].usual)
    assert (bare.exit_code, bare.output) == (named.exit_code, named.output)
    assert "Usage" not in bare.output
    assert all(isinstance(json.loads(line), dict) for line in housecall(group, "--json").stdout.splitlines())
    assert "Commands:" in housecall(group, "--help").stdout


@pytest.mark.parametrize("words", ["--json --limit 1", "--limit=1 --json list", "--json list --limit 1"])
def test_options_count_on_either_side_of_a_command(words):
    for version in ("v1", "v2"):
        housecall("change", "add", "cart", version)
    assert json.loads(housecall("change", *words.split()).stdout)["description"] == "v2"


def test_a_value_is_not_taken_for_a_command():
    assert housecall("incidents", "--service", "merge").stderr == "No incident matches.\n"


@pytest.mark.parametrize("path", [path for path, each in PARAMETERS if "--limit" in each.opts and " " not in path])
def test_no_limit_is_too_large(path):
    assert housecall(path, "--limit", 10**30).exit_code == 0


def test_every_command_with_a_database_takes_the_configuration_that_may_name_it():
    taking = {path for path, each in PARAMETERS if "--config" in each.opts}
    assert {path for path, each in COMMANDS.items() if not subcommands(each)} - taking == set(WITHOUT_DATABASE)


def test_a_stored_run_is_looked_for_in_the_database_of_the_configuration(world, tmp_path, monkeypatch):
    monkeypatch.delenv("STAGING_URL", raising=False)
    housecall("diagnose", busy(world).write())
    (plain := tmp_path / "plain.yaml").write_text("lookback: 1h")
    (staging := tmp_path / "staging.yaml").write_text("database: {url: {env: STAGING_URL}}")

    assert "price" in housecall("show", "last", "--config", plain).stdout
    assert "There is no" in housecall("show", "last", "--config", tmp_path / "stagnig.yaml").stderr
    assert "STAGING_URL is not set" in housecall("show", "last", "--config", staging).stderr


def test_knowledge_is_still_removed_by_its_old_verb(tmp_path):
    (tmp_path / "db.md").write_text("# Database\n\nRestart it.\n")
    housecall("knowledge", "add", tmp_path / "db.md")
    assert json.loads(housecall("knowledge", "remove", "db.md", "--json").stdout)["name"] == "db.md"
    assert housecall("knowledge", "--json").stdout == ""
    assert "remove" not in housecall("knowledge", "--help").stdout


@pytest.mark.parametrize("flag", ["--reason", "--note"])
def test_a_proposal_is_rejected_with_a_reason_by_either_flag(flag, world):
    proposal = json.loads(housecall("skills", "new", "price", "--bundle", busy(world).write(), "--json").stdout)
    assert housecall("skills", "reject", proposal["id"], flag, "Too broad").exit_code == 0
    assert "Too broad" in housecall("skills", "proposals", "--all", "--json").stdout
    assert "--note" not in housecall("skills", "reject", "--help").stdout
