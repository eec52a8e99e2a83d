"""`housecall ask`."""

import json

import pytest
from typer.testing import CliRunner

from housecall.api import knowledge
from housecall.api.asking import ask
from housecall.cli import app
from housecall.store import open_store
from tests.estates import GIB, Estate
from tests.explained import TRUE, busy, says
from tests.rollouts import Rollout
from tests.servers.models import configure, scripted_model
from tests.worlds import ONSET, at


def run(*arguments):
    return CliRunner().invoke(app, ["ask", *map(str, arguments)], catch_exceptions=False)


def test_with_no_model_the_answer_is_computed_and_says_so(world):
    shown = " ".join(run("why is cart slow?", "--bundle", busy(world).write()).stdout.split())
    assert "The cause is price." in shown
    assert "That explains the trouble of cart." in shown
    assert "No model answered" in shown


def test_the_service_and_time_of_a_live_question_come_from_its_words(world, scripts, home):
    scripts.serve("all", busy(world), "metrics.series", "topology.edges")
    exchange = ask("why was Cart slow at 2026-03-01 03:20?")
    with open_store(home) as store:
        event = store.runs.get(exchange.run_id).event
    assert (event.service, event.at) == ("cart", at(ONSET))
    assert exchange.answer.startswith("The cause is price.")


def test_a_follow_up_knows_the_conversation_and_the_handbook(world, home):
    knowledge.add_content("quotes.md", "# Quote cache warmup\nThe quote cache warmup of price takes an hour.")
    with scripted_model(says()) as model:
        configure(home, {"per_run": {"calls": 1}}, small=model.settings())
        first = json.loads(run("why is cart slow?", "--bundle", busy(world).write(), "--json").stdout)
        second = run("--run", first["run_id"][:6], "how long is the quote cache warmup?").stdout
    assert (first["explanation"]["text"], first["service"]) == (TRUE, "cart")
    assert "Asked before: why is cart slow?" in model.prompts[1].text
    assert "takes an hour" in model.prompts[1].text
    assert "Written by the model small" in second
    listed = [json.loads(line) for line in run("--run", "last", "--json").stdout.splitlines()]
    assert [(each["question"][:3], each["service"]) for each in listed] == [("why", "cart"), ("how", "cart")]


def test_a_gate_and_an_inspection_can_be_asked_about(tmp_path, home):
    Rollout(tmp_path / "bad").requests(new=0.3).gate(save=True)
    with scripted_model({"evidence": [1], "suspect": "none", "explanation": ""}) as model:
        configure(home, small=model.settings())
        gated = ask("why did it fail?", run="last")
        estate = Estate(tmp_path / "estate", days=2).add("node/db-1", "node_filesystem_avail_bytes", 0.5 * GIB)
        estate.add("node/db-1", "node_filesystem_size_bytes", 100 * GIB).inspect()
        inspected = ask("what is wrong with db-1?", run="last")
    assert gated.answer.startswith("The verdict is fail.")
    assert inspected.service == "node/db-1"
    assert all(each.evidence and each.explanation and not each.warnings for each in (gated, inspected))


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ([], "empty"),
        (["x" * 3000], "2,000 characters"),
        (["why?"], "housecall init"),
        (["why?", "--run", "abc"], "abc"),
        (["why?", "--run", "abc", "--bundle", "b"], "Leave out"),
        (["why at 25:00?"], "no time of day"),
    ],
)
def test_bad_input(arguments, complaint):
    result = run(*arguments)
    assert result.exit_code == 2
    assert complaint in result.stderr
