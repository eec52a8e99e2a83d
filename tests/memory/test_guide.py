import re
from pathlib import Path

import pytest

from housecall import Guide, HousecallError, Trajectory, Turn
from housecall.memory.library import open_space

TASK = "free the full disk of the database"
STEPS = [
    ("the disk is full", "list large files"),
    ("old logs fill the volume", "compress old logs"),
    ("logs are compressed", "check free space"),
]


@pytest.fixture
def memory(home):
    with open_space(home) as opened:
        steps = [Turn(observation=seen, action=action) for seen, action in STEPS]
        opened.add([Trajectory(task=TASK, producer="ops", success=True, steps=steps)])
        yield opened


def test_a_consumer_that_follows_a_chunk_searches_once_and_credits_its_producer(memory):
    guide = Guide(memory, TASK, "ann")
    for seen, action in STEPS:
        assert guide.advise(seen).steps[0].action == action
        guide.took(action)

    assert guide.searches == 1
    assert guide.finish(True, producer="ann") == 1
    assert memory.reranker.standings()[0].standing > 0
    assert [each.name for each in memory.stats().producers] == ["ann", "ops"]


def test_the_chunk_survives_one_detour_but_not_two(memory):
    guide = Guide(memory, TASK)
    for action, searches in [("page the owner", 1), ("read the handbook", 1), ("wait", 2)]:
        guide.advise("the disk is full")
        assert guide.searches == searches
        guide.took(action)


def test_a_surprise_brings_a_new_search(memory):
    guide = Guide(memory, TASK)
    guide.advise("the disk is full")
    guide.took("list the large files")

    guide.advise("permission denied")

    assert guide.searches == 2


def test_a_consumer_may_skip_ahead(memory):
    guide = Guide(memory, TASK)
    guide.advise("the disk is full")
    guide.took("compress old logs")

    hit = guide.advise("logs are compressed")

    assert (hit.position, len(hit.steps), guide.searches) == (2, 1, 1)


def test_advice_that_was_ignored_is_not_blamed(memory):
    guide = Guide(memory, TASK)
    assert guide.advise("the disk is full")
    guide.took("reboot")

    assert guide.finish(False) == 0
    assert memory.reranker.standings() == []


def test_nothing_is_given_for_another_subject_or_when_the_consumer_can_use_none(memory):
    assert Guide(memory, "bake a lemon cake").advise("an oven") is None
    assert Guide(memory, TASK).advise("the disk is full", usable=lambda hit: False) is None


@pytest.mark.parametrize(("action", "counted"), [("kubectl delete pod price", 1), ("kubectl get pod cart", 0)])
def test_the_same_verb_on_another_object_is_following_and_another_verb_is_not(memory, action, counted):
    step = Turn(observation="cart is not ready", action="kubectl delete pod cart")
    memory.add([Trajectory(task="revive a hung service", producer="ops", success=True, steps=[step])])
    guide = Guide(memory, "revive a hung service")
    assert guide.advise("price is not ready")

    guide.took(action)

    assert guide.finish(False) == counted


def test_structured_steps_are_taken_as_rows_are_and_a_missing_task_is_named(memory):
    guide = Guide(memory, TASK)
    assert guide.advise({"disk": "full"})
    guide.took({"tool": "du", "password": "hunter2-Zq81xk"})
    guide.finish(True, producer="ann")

    (step,) = memory.get(memory.listing(producer="ann")[0][0].id).steps
    assert step.observation == '{"disk": "full"}'
    assert "hunter2" not in step.action
    with pytest.raises(HousecallError, match="needs the task"):
        Guide(memory, None)


def test_the_examples_in_the_docs_run_as_printed(home, monkeypatch, capsys):
    monkeypatch.setenv("HOUSECALL_HOME", str(home))
    page = (Path(__file__).parents[2] / "docs" / "python.md").read_text()
    page = page[page.index("### Guide a run") : page.index("## Your own source")]

    for example in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(example, {})

    assert capsys.readouterr().out.splitlines() == ["du -sh /var/*", "logrotate --force /etc/logrotate.conf", "1"]
