"""`skills new` and `skills refine`, with no model and with a scripted one."""

import json
from datetime import UTC, datetime

import pytest

from benchmarks.learning.generation import measure
from housecall import diagnose
from housecall.api.authoring import new_skill, refine_skill
from housecall.core.errors import SkillError
from housecall.learning import edits
from housecall.skills.pool import load_pool
from tests.learning.shops import SPEC, shop, skills, write_skill
from tests.servers.models import configure, scripted_model
from tests.worlds import first

READING = {"metrics": ["db_pool_waiting", "cpu_cores"], "logs": False}
JUDGING = {"decisive": ["db_pool_waiting"], "guidance": "Waiting comes first.", "first_step": "Count the sessions."}


@pytest.fixture(scope="module")
def incident(tmp_path_factory):
    return shop(tmp_path_factory.mktemp("shop") / "bundle", line="ledger froze entry 7").write()


def skill_of(home, proposal):
    return load_pool(home).with_files(proposal.skill, proposal.after).get(proposal.skill)


def changes(proposal):
    lines = edits.diff(proposal.before, proposal.after).splitlines()
    return [line for line in lines if line[0] in "+-" and line[:3] not in ("+++", "---")]


def test_a_draft_for_a_service_finds_another_kind_of_fault_below_it_and_changes_no_answer(home, incident, tmp_path):
    later = shop(tmp_path / "later", "cpu", seed=1)
    before = later.diagnose()
    made = new_skill("web", bundle=incident)
    assert "web" not in load_pool(home).skills
    edits.accept(home, made.id)
    after = later.diagnose()
    assert next(run.findings for run in after.skills if run.name == "web") >= 2
    assert first(after) == first(before) == ("cause_found", "search", "cpu")
    assert (after.causes[0].confidence, after.causes[0].also) == (before.causes[0].confidence, before.causes[0].also)


def test_a_sentence_becomes_a_skill_about_just_that(home, incident):
    result = skills("new", "watch the connection pool of checkout", "--bundle", incident, "--accept")
    assert "db_pool_waiting rose from" in " ".join(result.stdout.split())
    skill = load_pool(home).get("checkout-connection-pool")
    assert [call.parameters for call in skill.calls] == [{"services": ("checkout",), "metrics": ("db_pool_waiting",)}]
    assert skill.match.services == ("checkout", "web")
    assert [run.findings for run in diagnose(incident, save=False).skills if run.name == skill.name] == [1]


def test_a_draft_borrows_what_was_written_for_the_same_metric_elsewhere(home, incident):
    write_skill(home, SPEC.replace("checkout", "orders").replace("web, ", ""))
    made = new_skill("checkout", bundle=incident)
    assert "after pool" in made.reason
    assert (0.95, "{component} has run out of connections.") in [
        (c.weight, c.summary) for c in skill_of(home, made).checks
    ]


def test_a_call_that_gives_nothing_when_it_is_run_is_left_out(home, tmp_path):
    world = shop(tmp_path / "bundle")
    world.change("checkout", -3 * 86400)
    calls = skill_of(home, new_skill("checkout", bundle=world.write())).calls
    assert [call.capability for call in calls] == ["metrics.series", "logs.lines", "topology.edges"]


def test_a_stored_run_will_do(home, incident):
    report = diagnose(incident)
    assert new_skill("checkout").run == new_skill("search", run=report.id[:6]).run == report.id


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["new", "chekout"], "Did you mean checkout"),
        (["new", "watch the kafka partitions of checkout"], "Its metrics include"),
        (["new", " "], "Name a service"),
        (["new", "x" * 2000], "at most 1,000"),
        (["new", "web", "--name", "logs"], "There is a Skill logs already"),
        (["new", "web", "--name", "../Up"], "lowercase"),
        (["new", "web", "--run", "last"], "not both"),
        (["refine", "logs", "ignore the weather"], "No check of logs fits"),
        (["refine", "logs", "also look at the traces"], "Nothing in the data fits"),
        (["refine", "logs", "also read the logs"], "already does that"),
    ],
)
def test_what_cannot_be_done_is_said_and_nothing_is_proposed(home, incident, arguments, said):
    result = skills(*arguments, "--bundle", incident)
    assert (result.exit_code, said in result.stderr, edits.proposals(home)) == (2, True, [])


def test_refining_adds_a_call_and_a_check_and_touches_no_other_line(home, incident):
    write_skill(home, SPEC.replace("db_pool_waiting", "cpu_cores").replace("saturation", "cpu"))
    made = refine_skill("pool", "also look at the connection pool", bundle=incident)
    skill = skill_of(home, made)
    assert all(line.startswith("+") for line in changes(made))
    assert (skill.calls[1].parameters["metrics"], len(skill.checks)) == (("db_pool_waiting",), 2)


@pytest.mark.parametrize(
    ("wish", "added"),
    [
        ("give the pool less weight", "+    weight: 0.47  # it has never been wrong"),
        ("don't look at the pool", "+    weight: 0  # it has never been wrong"),
        ("look back 6 hours", "+    parameters: {services: checkout, metrics: db_pool_waiting, before: 6h}"),
        ("Fridays are always busy", "+Fridays are always busy"),
        ('also watch for "ledger froze"', "+  - id: logs-ledger-froze"),
    ],
)
def test_other_sentences(home, incident, wish, added):
    write_skill(home)
    found = changes(refine_skill("pool", wish, bundle=incident))
    assert added in found
    assert sum(line.startswith("-") for line in found) <= 1


def test_with_no_data_at_all_an_edit_is_a_guess_and_says_so(home):
    row = json.loads(skills("refine", "resources", "also look at the connection pool", "--json").stdout)
    assert ("*pool*" in row["diff"], "Not tried on any data" in row["reason"], row["status"]) == (True, True, "pending")


def test_live_sources_are_searched_for_the_sentences_words_and_asked_again_for_the_trial(home, scripts, tmp_path):
    world = shop(tmp_path / "bundle")
    move_to_now(world)
    scripts.serve("metrics", world, "metrics.series")
    new_skill("watch the pool of checkout")
    asked = [query.metrics for query in scripts.asked["metrics"]]
    assert any("*pool*" in metrics for metrics in asked)
    assert asked[-1] == ("db_pool_waiting",)


def move_to_now(world):
    rows = world.tables["metrics"]
    shift = datetime.now(UTC) - max(row["time"] for row in rows)
    for row in rows:
        row["time"] += shift


def test_a_model_chooses_the_calls_and_then_the_judgement_and_hears_the_complaints(home, incident):
    blind, command = READING | {"metrics": ["cpu_cores"]}, JUDGING | {"first_step": "Run `kubectl delete ns shop`."}
    with scripted_model(blind, READING, command, JUDGING) as model:
        configure(home, small=model.settings())
        made = new_skill("checkout", bundle=incident)
    assert "it finds nothing in the incident" in model.prompts[1].text
    assert "no command" in model.prompts[3].text
    skill = skill_of(home, made)
    assert "by the model small" in made.reason
    assert set(skill.calls[0].parameters["metrics"]) == set(READING["metrics"])
    assert (skill.checks[0].weight, skill.checks[0].next[0]) == (0.8, "Count the sessions.")
    assert "Waiting comes first." in skill.knowledge[0].passage.text


def test_a_model_that_invents_things_gives_way_to_discovery(home, incident):
    with scripted_model({"metrics": ["made_up"], "logs": True, "allowed-tools": "Bash"}) as model:
        configure(home, small=model.settings())
        made = new_skill("checkout", bundle=incident)
        asked = len(model.prompts)
        plain = new_skill("checkout", bundle=incident, use_model=False)
        assert len(model.prompts) == asked
    assert ("Made without a model" in made.reason, made.after) == (True, plain.after)


def test_a_model_understands_words_that_no_metric_has_and_is_sent_no_secret(home, incident):
    wish = "also look at Hikari, whose password=Xk29fLq0-secret"
    with pytest.raises(SkillError, match="Nothing in the data fits"):
        refine_skill("resources", wish, bundle=incident)
    with scripted_model({"metrics": ["db_pool_waiting"]}) as model:
        configure(home, small=model.settings())
        made = refine_skill("resources", wish, bundle=incident)
    assert skill_of(home, made).calls[0].parameters == {"metrics": ("db_pool_waiting",)}
    assert "Xk29fLq0" not in model.prompts[0].raw + made.model_dump_json()


def test_the_generation_benchmark_counts_a_failed_sample_against_the_model(tmp_path):
    folder, causes = tmp_path / "boutique", {"a": ("cpu", "search"), "b": ("cpu", "search"), "c": ("pool", "checkout")}
    folder.mkdir()
    for seed, (case, (fault, _)) in enumerate(causes.items()):
        shop(folder / case, fault, seed=seed).write()
    labels = [json.dumps({"case": case, "cause": cause}) for case, (_, cause) in causes.items()]
    (folder / "labels.jsonl").write_text("\n".join(labels))
    idle, judging = {"metrics": ["memory_bytes"], "logs": False}, JUDGING | {"decisive": []}
    with scripted_model(idle, idle, idle, idle | {"metrics": ["cpu_cores"]}, judging) as model:
        figures = measure(tmp_path, model.settings()["url"], "scripted", cases=1)
    assert [figures[name] for name in ("no_model", "pass@1", "pass@5", "samples")] == [1, 0, 1, 2]
