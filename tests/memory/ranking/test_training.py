import numpy as np
import pytest

from housecall import HousecallError, label_by_branching
from housecall.memory.library import open_space
from housecall.memory.ranking import KINDS, reset, train
from housecall.memory.ranking.features import LAYOUT, NAMES
from housecall.memory.ranking.models import Trained
from housecall.memory.ranking.training import fit, quality, split
from housecall.store.rankers import Receipt
from tests.memory.ranking.lessons import SERVICES, Episode, at, rivals, run, task_of


def made_up(utility, seed=0, tasks=120):
    """Outcomes of five chunks for each task, as a function of their features."""
    random = np.random.default_rng(seed)
    return [
        Receipt(f"{task}-{n}", f"{task:x}", 1, "ops", "", LAYOUT, row.tobytes(), f"b{task}", utility(row, random))
        for task in range(tasks)
        for n, row in enumerate(random.normal(size=(5, len(NAMES))).astype("<f4"))
    ]


def keep(memory, outcomes):
    memory.store.rankers.record(memory.space, [outcomes], memory.reranker.clock())


def test_branching_teaches_what_helps_and_the_lesson_carries_to_a_new_task(home, memory):
    memory.add(each for service in [*SERVICES, "zanzo"] for each in rivals(service))
    assert memory.search(at("zanzo"))[0].trajectory_id == "idle-zanzo"

    assert label_by_branching(memory, map(Episode, SERVICES), ranks=(1, 2, 3, 20)) == 4 * len(SERVICES)
    assert not train(memory, kind="linear", dry_run=True).kept
    assert memory.reranker.learned().version == 0
    training = train(memory, kind="linear")

    assert (training.kept, training.version) == (True, 1)
    assert training.trials[0].quality > 0.9 > training.incumbent
    with open_space(home) as another_worker:
        assert another_worker.reranker.learned().kind == "linear"
    assert not train(memory, kind="linear").kept  # the same again is no win
    assert memory.search(at("zanzo"))[0].trajectory_id == "good-zanzo"

    memory.delete(producer="ops")
    memory.add([run(task_of("zanzo"), "new", "wait")])
    assert memory.candidates(at("zanzo"))
    assert memory.search(at("zanzo")) == []  # all there is would do harm


def test_reported_outcomes_alone_are_enough_to_train_on(memory):
    memory.add(each for service in [*SERVICES, "zanzo"] for each in rivals(service))
    for service in SERVICES:
        for hit in memory.search(at(service), 2):
            memory.report([hit.receipt], hit.trajectory_id == f"good-{service}")

    assert train(memory, kind="linear").kept
    assert memory.search(at("zanzo"))[0].trajectory_id == "good-zanzo"

    reset(memory)
    assert memory.reranker.learned().kind == "untrained"


def test_branches_and_rankers_are_stored_and_of_two_trainings_at_once_the_first_stands(backend, memory):
    memory.add(rivals("barko"))
    rankers, now = memory.store.rankers, memory.reranker.clock()

    assert label_by_branching(memory, [Episode("barko")], ranks=(1, 2)) == 2

    assert sorted(each.utility for each in rankers.outcomes(memory.space, LAYOUT)) == [-0.5, 0.5]
    assert [rankers.save(memory.space, weights, now, after=0) for weights in ("first", "second")] == [1, None]
    assert rankers.latest(memory.space).weights == "first"


@pytest.mark.parametrize("kind", KINDS)
def test_each_ranker_finds_the_features_that_matter_and_survives_being_stored(kind):
    fitting, testing = split(made_up(lambda row, _: float(row[3] - row[20]) / 9))

    ranker = fit(kind, fitting)

    assert quality(ranker, testing) > 0.9
    loaded = Trained.model_validate_json(ranker.model_dump_json())
    assert np.array_equal(loaded.scores(testing.features), ranker.scores(testing.features))


def test_a_standing_that_barely_moved_in_training_does_not_decide_the_ranking_once_it_does():
    def barely(receipt):
        row = np.frombuffer(receipt.features, "<f4").copy()
        row[0] /= 1_000
        return receipt._replace(features=row.tobytes())

    ranker = fit("linear", split([barely(each) for each in made_up(lambda row, _: float(row[3] - row[0] / 2) / 9)])[0])
    helpful, idle = np.zeros((2, len(NAMES)), np.float32)
    helpful[[0, 3]] = 0.2, 1  # and its producer has since had a success reported

    assert np.argmax(ranker.scores(np.array([helpful, idle]))) == 0


def test_trees_learn_what_no_line_can():
    fitting, testing = split(made_up(lambda row, _: -abs(float(row[3])) / 9))

    assert quality(fit("lambdamart", fitting), testing) > 0.85 > 0.65 > quality(fit("linear", fitting), testing)


def test_a_ranker_that_has_only_learned_noise_is_not_kept(memory):
    keep(memory, outcomes := made_up(lambda _, random: random.uniform(-1, 1)))
    fitting, _ = split(outcomes)
    assert quality(fit("lambdamart", fitting), fitting) > 0.8

    training = train(memory, kind="lambdamart")

    assert (training.kept, training.kind, training.held_out) == (False, "untrained", 30)
    assert "no clear win" in training.reason


def test_many_outcomes_of_few_tasks_are_too_few(memory):
    assert "too few" in train(memory).reason
    keep(memory, [each._replace(task=f"{n // 50:x}") for n, each in enumerate(made_up(lambda row, _: float(row[3])))])

    assert "too few" in train(memory).reason


def test_bad_arguments_are_named(memory):
    memory.add(rivals("barko"))
    with pytest.raises(HousecallError, match="linear, lambdamart, feedforward"):
        train(memory, kind="svm")
    with pytest.raises(HousecallError, match="from 0 to 1, not 7"):
        label_by_branching(memory, [Episode("barko", lambda _: 7)])
    with pytest.raises(HousecallError, match="from 0 to 1, not None"):
        label_by_branching(memory, [Episode("barko", lambda _: None)])
