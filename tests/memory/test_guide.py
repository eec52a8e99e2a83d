import pytest

from housecall.core.trajectories import Trajectory, Turn
from housecall.memory import open_memory
from housecall.memory.guide import Guide

TASK = "free the full disk of the database"
STEPS = [
    ("the disk is full", "list large files"),
    ("old logs fill the volume", "compress old logs"),
    ("logs are compressed", "check free space"),
]


@pytest.fixture
def memory(home):
    with open_memory(home) as opened:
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
