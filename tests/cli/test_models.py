"""`housecall models`."""

import json

from typer.testing import CliRunner

from housecall.cli import app
from tests.servers.models import configure, scripted_model
from tests.servers.stand_in import Said


def run(*arguments):
    return CliRunner().invoke(app, ["models", *arguments], catch_exceptions=False)


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_an_empty_home_has_no_model():
    for command in ("list", "check", "log"):
        result = run(command, "--json")
        assert (result.exit_code, result.stdout) == (0, "")
        assert "No model" in result.stderr
    assert run("sent", "last").exit_code == 2


def test_a_check_says_what_to_mend_and_shows_in_the_log_and_the_list(home):
    with scripted_model(Said({"error": "bad key"}, 401)) as locked, scripted_model({"ready": "yes"}) as model:
        paid = model.settings(price={"input": 3, "output": 15})
        configure(home, paid=paid, locked=locked.settings(), typo={"type": "openai", "modle": "x"})
        checked = run("check", "--json")
    assert checked.exit_code == 1
    assert [(each["name"], each["ok"]) for each in lines(checked)] == [
        ("paid", True),
        ("locked", False),
        ("typo", False),
    ]
    assert "Check its `api_key`" in lines(checked)[1]["detail"]
    assert "modle" in lines(checked)[2]["detail"]

    listed = lines(run("list", "--json"))
    assert [(each["name"], each["today"]["calls"]) for each in listed] == [("locked", 0), ("paid", 1), ("typo", 0)]
    assert "Today: 1 call, " in run("list").stdout
    (call,) = (each for each in lines(run("log", "--json")) if each["model"] == "paid")
    assert f"{call['id']}  " in run("log").stdout
    assert run("sent", call["id"][:6]).stdout == model.prompts[0].raw + "\n"
