"""`housecall ask`."""

import json

import pytest
from typer.testing import CliRunner

from housecall.api import knowledge
from housecall.api.asking import ask
from housecall.api.correcting import correct
from housecall.cli import app
from housecall.store import open_store
from tests.estates import GIB, Estate
from tests.explained import TRUE, busy, chatter, says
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


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("when did it start?", "It began at 2026-03-01 03:20"),
        ("was anything deployed?", "v1 to v2"),
        ("was web deployed?", "Changes of web: None is recorded"),
        ("what was price's CPU?", "after (split at 03:20:00 UTC)"),
        ("and the disk of price?", "No such metric for price"),
        ("any errors in the logs of price?", "1 line like: rate table is corrupt"),
        ("what does cart call?", "cart: calls price"),
        ("were pods restarting?", "No data, which does not show health"),
    ],
)
def test_a_follow_up_gets_the_fact_that_it_asks_for_and_not_the_diagnosis_again(world, question, answer):
    busy(world).change("price", 5)
    world.line("price", ONSET, "rate table is corrupt", "ERROR")
    exchange = ask(question, run=ask("why is cart slow?", bundle=world.write()).run_id)
    assert answer in " ".join([exchange.answer, *(each.detail for each in exchange.evidence)])
    assert "The cause is" not in exchange.answer


def test_a_first_question_about_a_metric_gets_it_and_the_diagnosis_and_so_does_the_model(world, home):
    with scripted_model(
        says("The cpu_usage_percent of price averaged about 10% before.", citing=["averaged"])
    ) as model:
        configure(home, small=model.settings())
        exchange = ask("is the cpu of price high?", bundle=busy(world).write())
    assert exchange.answer.startswith("price: cpu_usage_percent averaged")
    assert "The cause is price" in exchange.answer
    assert exchange.explanation.evidence[0].window


def test_a_diagnosis_that_was_corrected_is_not_told_again(world, home):
    report = busy(world).diagnose(save=True)
    correct(report.id, cause="cart", note="It retried every quote.")
    said = "The root cause is cart, which retried every quote."
    with scripted_model(says(said, "cart", ["retried every quote", "corrected"])) as model:
        configure(home, small=model.settings())
        exchange = ask("why was web slow?", run=report.id)
    assert exchange.answer == "An engineer corrected this diagnosis: the cause is cart. It retried every quote."
    assert exchange.explanation.text == said


def test_calls_that_only_traces_show_are_known_and_routine_lines_are_called_so(world):
    world.traffic(own={"price": 400})
    chatter(world)
    world.alert()
    first = ask("why?", bundle=world.write())
    assert "cart: calls price" in ask("who calls price?", run=first.run_id).answer
    assert "No line is marked as a warning or an error" in ask("errors in the logs of price?", run=first.run_id).answer
