"""Any question, put to scripted models over HTTP."""

import asyncio

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from housecall import HousecallError, route
from housecall.core.config import Settings
from housecall.core.errors import BudgetError
from housecall.llm.tokens import count_tokens
from housecall.routing import open_router, prompts
from housecall.store import open_store
from tests.routing.asked import able, add_section, asked, pair, printed, role, run, steps, stored
from tests.servers.stand_in import Said

DOWN = Said({"error": {"message": "no such model"}}, 404)


def unless(which, instead):
    return lambda prompt: instead if role(prompt) == which else able(prompt)


def test_with_no_policy_a_question_is_one_call_to_the_cheapest_and_the_saving_is_estimated(home):
    with pair(home) as (_, large):
        workflow = route("Why? And how?")
    assert (workflow.answer, large.prompts) == ("So much for Why? And how?", [])
    assert steps(workflow, "role", "model", "chosen_by") == [("executor", "small", "cheapest")]
    assert (workflow.best, workflow.best_dollars) == ("large", pytest.approx(10 * workflow.spend.dollars))
    assert stored(home) == [workflow]


@pytest.mark.parametrize(
    "useless",
    [
        {"answer": " "},
        {"answer": "why"},
        {"answer": prompts.EXAMPLE},
        {"answer": "x" * 1500},
        '{"answer": "cut of',
        "I don't know.",
    ],
    ids=["blank", "echo", "the example", "too long", "broken", "gives up"],
)
def test_an_answer_of_no_use_is_escalated_and_counts_against_the_saving(home, useless):
    with pair(home, cheap=useless):
        workflow = route("Why?")
    assert steps(workflow, "model", "chosen_by", "outcome") == [
        ("small", "cheapest", "unusable"),
        ("large", "escalation", "answered"),
    ]
    with open_store(home) as store:
        assert store.routing.savings().saved == pytest.approx(-workflow.steps[0].spend.dollars)
    assert "more, by estimate" in run("status").stdout


def test_prose_will_do_and_so_will_not_knowing_if_nobody_knows_better(home):
    with pair(home, cheap="<think>Hm.</think> It ran out of memory."):
        assert route("Why?").answer == "It ran out of memory."
    with pair(home, cheap={"answer": "I do not know."}, dear=DOWN):
        workflow = route("Why?")
    assert (workflow.answer, workflow.model) == ("I do not know.", "small")


def test_a_fixed_workflow_is_walked_depth_first_and_each_role_sees_what_it_needs(home):
    with pair(home) as (small, _):
        workflow = route("Why?", depth=2)
    roles = ["planner", "executor", "executor", "summarizer"]
    below = [
        (f"{node}{end}", each) for node in ("1.1", "1.2") for end, each in zip(("", ".1", ".2", ""), roles, strict=True)
    ]
    assert steps(workflow, "node", "role") == [("1", "planner"), *below, ("1", "summarizer"), ("1", "executor")]
    second_leaf, summary, last = (small.prompts[place].text for place in (3, 4, -1))
    assert "Why? / First half of Why?" in second_leaf
    assert "So much for First half of First half" in second_leaf
    assert (summary.count("So much for"), "Both halves." in last) == (2, True)
    with open_store(home) as store:
        assert workflow.spend.dollars == pytest.approx(store.model_calls.spend().dollars)


def test_a_model_that_fails_in_mid_workflow_is_routed_round_and_not_asked_again(home):
    with pair(home, cheap=lambda prompt: DOWN if "Second half" in asked(prompt) else able(prompt)) as (small, _):
        workflow = route("Why?", width=2)
    assert steps(workflow, "model", "outcome")[2:] == [("small", "failed"), *[("large", "answered")] * 3]
    assert (workflow.steps[3].chosen_by, len(small.prompts), workflow.warnings) == ("failover", 3, ())
    assert [(mask.model, mask.rule) for mask in workflow.steps[-1].masked] == [("small", "health")]


@pytest.mark.parametrize(
    ("which", "useless", "warning"),
    [("planner", {"questions": ["Why?", "why"]}, "could split"), ("summarizer", {"answer": ""}, "side by side")],
)
def test_a_role_that_nobody_can_play_costs_a_warning(home, which, useless, warning):
    with pair(home, unless(which, useless), unless(which, useless)):
        workflow = route("Why?", width=2)
    assert (workflow.answer, [warning in each for each in workflow.warnings]) == ("So much for Why?", [True])


def test_a_summary_that_drops_a_parts_figure_is_sent_back(home):
    with pair(home, cheap=unless("executor", {"answer": "It is 300."}), dear={"answer": "Both are 300."}) as (small, _):
        workflow = route("Why?", width=2)
    assert "it leaves out: It is 300" in small.prompts[4].text
    assert steps(workflow, "model", "outcome")[3:5] == [("small", "unusable"), ("large", "answered")]


def unless_second(prompt):
    return {"answer": ""} if "Second half" in asked(prompt) else able(prompt)


def test_no_plan_is_paid_for_whose_parts_the_cap_would_leave_unanswered(home):
    with pair(home, limits={"per_run": {"calls": 2}}):
        whole = route("Why?", width=2)
    assert (steps(whole, "role"), "too few calls" in whole.warnings[0]) == ([("executor",)], True)
    with pair(home, limits={"per_run": {"calls": 4}}):
        deep = route("Why?", depth=2)
    assert [role for (role,) in steps(deep, "role")] == ["planner", "executor", "executor", "summarizer"]


def test_a_wrong_answer_saves_nothing_and_nor_does_a_cheap_models_thinking(home):
    with pair(home, cheap=f"<think>{'Hm. ' * 500}</think> It ran out of memory."):
        workflow = route("Why?")
    assert workflow.spend.dollars < workflow.best_dollars < 2 * workflow.spend.dollars
    assert printed("status")["savings"]["saved"] > 0
    run("correct", "last")
    assert printed("status")["savings"]["saved"] == 0
    assert "No saving is counted for 1 answer marked wrong" in run("status").stdout


def test_a_resting_model_that_is_asked_first_did_not_take_over(home):
    with pair(home, DOWN, DOWN), pytest.raises(HousecallError):
        route("Why?")
    with pair(home):
        assert steps(route("Why?"), "model", "chosen_by") == [("small", "only")]


def test_when_the_cap_is_reached_halfway_what_was_paid_for_is_delivered_as_incomplete(home):
    with pair(home, cheap=unless_second, limits={"per_run": {"calls": 3}}):
        workflow = route("Why?", width=2)
    assert "So much for First half" in workflow.answer
    assert "incomplete" in workflow.warnings[0]
    assert {mask.rule for mask in workflow.masked} == {"budget"}


@pytest.mark.parametrize("depth", [1, 2])
def test_no_summary_is_made_of_no_answers(home, depth):
    mute = unless("executor", {"answer": ""})
    with pair(home, mute, mute) as models, pytest.raises(HousecallError, match="of no use"):
        route("Why?", depth=depth)
    assert "summarizer" not in {role(prompt) for model in models for prompt in model.prompts}
    (kept,) = stored(home)
    assert (kept.model, kept.best_dollars) == ("", kept.spend.dollars)


@pytest.mark.parametrize(
    ("rule", "masked", "how"),
    [
        ("privacy", "small", {"limits": {"local_only": True}, "cheap_settings": {"local": False}}),
        ("context", "small", {"cheap_settings": {"context": 1024}}),
        ("budget", "large", {"limits": {"per_run": {"dollars": 0.005}}}),
        ("settings", "small", {"cheap_settings": {"type": "opnai"}}),
    ],
)
def test_a_masked_model_is_sent_nothing_and_the_record_says_why(home, rule, masked, how):
    with pair(home, **how) as (small, large):
        workflow = route("Why is it so slow? " * 60)
    assert [(mask.model, mask.rule) for mask in workflow.steps[0].masked] == [(masked, rule)]
    assert not {"small": small, "large": large}[masked].prompts
    assert f"Masked {masked} ({rule})" in run("show", "last").stdout


def test_when_every_model_is_masked_that_is_recorded_too(home):
    with pair(home, limits={"per_day": {"calls": 0}}), pytest.raises(BudgetError):
        route("Why?")
    assert [mask.rule for mask in stored(home)[0].masked] == ["budget", "budget"]

    async def insist():
        async with open_router(Settings.load(None, home)) as router:
            for _ in range(3):
                with pytest.raises(BudgetError):
                    await router.ask(prompts.executor(prompts.Brief("loop", "Why?")))

    asyncio.run(insist())
    assert [each.task for each in stored(home)] == ["general", "loop"]


def test_no_secret_is_sent_stored_or_printed(home):
    key = "Zq81-mm-77aa"
    with pair(home, cheap={"answer": f"Use token=s3cr3tvalue or {key}"}, dear_settings={"api_key": key}) as (small, _):
        shown = run("ask", f"Is postgres://app:hunter22@db/x right, with {key}?", "--task", key).output
    everything = f"{shown} {small.prompts[0].raw} {(home / 'housecall.db').read_bytes()}"
    assert "REDACTED" in shown
    assert not [secret for secret in (key, "hunter22", "s3cr3tvalue") if secret in everything]


def test_the_tree_is_drawn_with_each_steps_role_model_and_cost(home):
    with pair(home, cheap=unless("summarizer", {"answer": ""}), dear={"answer": "Red \x1b[31m[b]alert"}):
        lines = run("ask", "-", "--width", 2, input="\ufeffWhy?\r\n".encode("utf-16-le")).stdout.splitlines()
    assert lines[:3] == ["So much for Why?", "", "Why?"]
    assert [" ".join(line.split("$")[0].split()) for line in lines if "$0." in line][:6] == [
        "├─ planner small",
        "│ └─ executor small",
        "│ └─ executor small",
        "├─ summarizer small",
        "├─ summarizer large",
        "└─ executor small",
    ]
    assert printed("show", "last")["steps"][4]["answer"] == "Red \x1b[31m[b]alert"


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ([" "], "is empty"),
        (["x" * 20_001], "20,000 characters"),
        (["Why?", "--width", 4], "width must be from 2 to 3"),
        (["Why?", "--depth", 0], "depth must be from 1 to 2"),
        (["Why?"], "No model is configured"),
    ],
    ids=["empty", "long", "wide", "flat", "no model"],
)
def test_bad_input_is_named(arguments, error):
    result = run("ask", *arguments)
    assert (result.exit_code, error in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("section", "best", "warned"), [("best: small", "small", 0), ("best: x", "large", 1), ("bset: x", "large", 1)]
)
def test_the_best_model_can_be_named_and_a_mistake_there_costs_a_warning(home, section, best, warned):
    with pair(home):
        add_section(home, f"routing: {{{section}}}")
        workflow = route("Why?")
    assert (workflow.best, len(workflow.warnings)) == (best, warned)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(
    st.text(max_size=50),
    st.lists(st.tuples(st.text(max_size=30), st.text(max_size=20)), max_size=3),
    st.integers(0, 300),
)
def test_a_prompt_fits_its_room_and_its_question_is_never_cut(query, known, spare):
    question = prompts.executor(prompts.Brief("t", query, ["Root"], [(each, said * 50) for each, said in known]))
    written = question.write(question.least_room - prompts.COMPLAINT_TOKENS + spare)
    assert written.endswith(query)
    assert count_tokens(written) <= question.least_room + spare
