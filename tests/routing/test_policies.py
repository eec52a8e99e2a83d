"""A trained policy in the product, from the history that made it to the calls that it chooses."""

from datetime import UTC, datetime

import pytest

from housecall import HousecallError, judge_route, route
from housecall.core.config import Settings
from housecall.incidents.service.training import train_all
from housecall.ml.weights import pack, unpack
from housecall.routing.learned.policy import KIND, VERSION
from housecall.routing.learned.records import Case
from housecall.routing.learned.training import Options, train
from housecall.store import open_store
from tests.explained import TRUE, busy, says
from tests.routing.asked import add_section, pair, printed, run, steps, stored
from tests.servers.models import configure, scripted_model
from tests.servers.stand_in import Said

EASY, HARD = "Which port does service {} use?", "Prove that lock order {} cannot deadlock."


@pytest.fixture(scope="module")
def fond_of_large():
    cost = {"small": 1e-4, "large": 1e-3}
    cases = [Case(str(each), "", HARD.format(each), {"small": 0.5, "large": 0.9}, cost) for each in range(20)]
    return train(cases, Options(cost_weight=20)).policy.save()


def install(home, data):
    with open_store(home) as store:
        store.routing_policies.install(data, "a test", datetime.now(UTC))


def test_a_history_of_cheap_first_alone_teaches_when_the_dearer_model_is_worth_it(home):
    with pair(home) as (_, large):
        add_section(home, "routing: {trials: false}")
        for number in range(30):
            judge_route(route(EASY.format(number)).id, "right")
            judge_route(route(HARD.format(number)).id, "wrong")
        assert not large.prompts
        with open_store(home) as store:
            train_all(store, Settings.load(None, home), datetime.now(UTC))  # as the service does on its schedule
            assert [each.action for each in store.access.audit(limit=5).items] == ["routing.train"]
        run("reset")
        assert printed("train")["kept"]
        easy, hard = route(EASY.format(99)), route(HARD.format(99))
        assert steps(easy, "model", "chosen_by") + steps(hard, "model", "chosen_by") == [
            ("small", "policy"),
            ("large", "policy"),
        ]
        run("reset")
        assert (hard.policy, route(HARD.format(98)).model) == (2, "small")


def test_the_schedule_does_not_replace_a_policy_that_it_cannot_be_compared_with(home):
    cost = {"small": 1e-4, "large": 1e-3, "huge": 1e-2}
    cases = [Case(str(each), "", HARD.format(each), dict.fromkeys(cost, 0.9), cost) for each in range(20)]
    install(home, train(cases, Options(cost_weight=20)).policy.save())
    with pair(home), open_store(home) as store:
        for number in range(13):
            judge_route(route(EASY.format(number)).id, "right")
            judge_route(route(HARD.format(number)).id, "wrong")
        with pytest.raises(HousecallError, match=r"trained on other models\. So it stays in use"):
            train_all(store, Settings.load(None, home), datetime.now(UTC))
        assert store.routing_policies.active().origin == "a test"


def test_verdicts_move_the_policy_at_once_and_taking_them_back_moves_it_back(home, fond_of_large):
    install(home, fond_of_large)
    with pair(home):
        asked = []
        while (workflow := route(HARD.format(100 + len(asked)))).model == "large" and len(asked) < 30:
            asked.append(judge_route(workflow.id, "wrong"))
        assert (bool(asked), steps(workflow, "model", "chosen_by")) == (True, [("small", "policy")])
        for each in asked:
            judge_route(each.id, None)
        assert route(HARD.format(200)).model == "large"


def test_a_policy_splits_questions_like_those_whose_splits_were_confirmed_and_no_short_clause(home, fond_of_large):
    both = "Why is {} slow, and how do I roll it back?"
    with pair(home):
        for name in ("cart", "db", "api", "web"):
            judge_route(route(both.format(name), width=2).id, "right")
            for _ in range(2):
                judge_route(route(both.format(name)).id, "wrong")
        install(home, fond_of_large)
        roles = [role for (role,) in steps(route(both.format("ledger")), "role")]
        assert (roles[0], roles[-2:]) == ("planner", ["summarizer", "executor"])
        assert steps(route("How do I roll it back?"), "role") == [("executor",)]


def test_a_diagnosis_goes_by_the_policy_in_one_call_and_no_policy_overrules_a_mask(home, world, fond_of_large):
    install(home, fond_of_large)
    with pair(home, cheap=says(), dear=says()):
        assert busy(world).diagnose(home=home).explanation.model == "large"
    assert steps(stored(home)[0], "role", "chosen_by") == [("executor", "policy")]
    with pair(home, limits={"local_only": True}, dear_settings={"local": False}) as (_, large):
        assert (route(HARD.format(1)).model, large.prompts) == ("small", [])


def test_the_policys_choice_is_routed_round_when_it_is_down(home, fond_of_large):
    install(home, fond_of_large)
    with pair(home, dear=Said({"error": {"message": "gone"}}, 404)):
        first, second = route(HARD.format(1)), route(HARD.format(2))
    assert steps(first, "model", "chosen_by") == [("large", "policy"), ("small", "failover")]
    assert [(mask.model, mask.rule) for mask in second.steps[0].masked] == [("large", "health")]


def test_models_that_the_policy_never_saw_are_routed_to(home, fond_of_large):
    install(home, fond_of_large)
    with scripted_model({"answer": "So."}) as model:
        configure(home, one=model.settings(), other=model.settings(description="Quick"))
        workflow = route("Why?")
    assert (workflow.answer, workflow.steps[0].chosen_by, workflow.warnings) == ("So.", "policy", ())


def spoilt(data, how):
    arrays, notes = unpack(data, KIND, VERSION, "")
    return {
        "damaged": lambda: data[: len(data) // 2],
        "newer": lambda: pack(KIND, VERSION + 1, arrays, notes),
        "embedder": lambda: pack(KIND, VERSION, arrays, notes | {"embedder": "another"}),
    }[how]()


@pytest.mark.parametrize("how", ["damaged", "newer", "embedder"])
def test_a_policy_that_cannot_be_used_is_not_installed_and_if_it_was_costs_only_a_warning(
    home, world, tmp_path, fond_of_large, how
):
    (file := tmp_path / "policy.npz").write_bytes(data := spoilt(fond_of_large, how))
    refused = run("install", file)
    assert (refused.exit_code, how in refused.stderr, printed("status")["policies"]) == (2, True, [])
    install(home, data)
    with pair(home, cheap=says()):
        report = busy(world).diagnose(home=home)
    assert (report.explanation.model, report.explanation.text) == ("small", TRUE)
    assert [how in each for each in report.warnings if "policy was not used" in each] == [True]
    assert how in printed("status")["problem"]


def test_policies_are_installed_listed_exported_and_reset(tmp_path, fond_of_large):
    (file := tmp_path / "policy.npz").write_bytes(fond_of_large)
    for _ in range(4):
        run("install", file)
    assert [(each["number"], each["active"]) for each in printed("status")["policies"]] == [
        (4, True),
        (3, False),
        (2, False),
    ]
    run("reset")
    assert "No policy is in use" in run("export", tmp_path / "out.npz").stderr
    run("export", tmp_path / "out.npz", "--policy", 4)
    assert (tmp_path / "out.npz").read_bytes() == fond_of_large
    assert (tmp_path / "out.npz").stat().st_mode & 0o077 == 0
    assert "No policy is in use" in run("status").stdout
    (notes := tmp_path / "notes.txt").write_text("Mine")
    assert (run("export", notes, "--policy", 4).exit_code, notes.read_text()) == (2, "Mine")
