"""From a table of outcomes to a policy. Start at `train`."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from housecall.core.errors import HousecallError
from housecall.ml.descent import training
from housecall.ml.embedder import Embedder
from housecall.ml.weights import Floats, Weights
from housecall.routing.learned import garnet, graph
from housecall.routing.learned.contest import FOLDS, Contest, deal, fingerprints, judge
from housecall.routing.learned.estimates import Cast, Estimate, estimate
from housecall.routing.learned.evidence import beyond_doubt, likely
from housecall.routing.learned.fitting import Fitted, Texts, fit, fit_blend
from housecall.routing.learned.policy import Learned, Policy
from housecall.routing.learned.recall import Array
from housecall.routing.learned.records import Candidate, Case
from housecall.routing.learned.rehearsal import Stage, rehearse
from housecall.routing.learned.tree import MOST_PARTS, Tree
from housecall.routing.learned.world import Friction, Question, World, parts_of

Progress = Callable[[str], object]

MOST_COST_WEIGHT = 1e9
MOST_PRACTISED = 1_500  # rows of each fold; all rows go into the history
PASSES, WORKFLOW_PASSES = 6, 20  # PPO steps for each question that is practised
FEWEST_WORKFLOW_STEPS = 16_000  # with fewer, it has learned to split but not yet when not to
COMPOUNDS = 0.5  # for each row


@dataclass(frozen=True, kw_only=True)
class Options:
    cost_weight: float  # utility = score - cost_weight * dollars
    seed: int = 0
    workflows: Friction | None = None  # also rehearse simulated compound questions, under these assumptions
    history: bool = True  # False, and `typed` False, are ablations
    typed: bool = True


@dataclass(frozen=True)
class Trained:
    policy: Policy  # with every row in its history, the held-out ones too
    contest: Contest
    network_gain: float  # held-out utility with GARNet's correction, less that without; it is dropped unless clear
    splits: float | None  # the share of held-out compound questions that it splits, if it rehearsed any

    @property
    def wins(self) -> bool:
        return self.contest.gain > 1e-9


def train(
    cases: Sequence[Case],
    options: Options,
    *,
    descriptions: Mapping[str, str] | None = None,
    embedder: Embedder | None = None,
    incumbent: Policy | None = None,
    progress: Progress = lambda _: None,
) -> Trained:
    """The same cases and seed give the same bytes. Whether to keep the policy is for the caller: see `wins`."""
    _check(cases, options)
    random, taught = np.random.default_rng(options.seed), fingerprints(cases)
    names = sorted({name for case in cases for name in case.score})
    models = tuple(Candidate(name, (descriptions or {}).get(name, "")) for name in names)
    world = World(cases, names, options.workflows or Friction())
    fresh = ~np.isin(taught, incumbent.learned.taught if incumbent else [])
    with training():
        progress(f"reading {len(cases):,} queries")
        course = _Course(world, Cast(models, models), deal(cases, fresh, random), options, embedder, random)
        progress("estimating each fold from the others")
        blend, stage, fitted = course.estimate()
        network, overrules, gain = course.practise(stage, progress)

        progress("judging on held-out rows")
        projection, weight = course.texts.projection, options.cost_weight
        learned = Learned(weight, models, projection, fitted.ridge, fitted.classifier, blend, network, overrules)
        held = np.flatnonzero(course.fold_of == 0).tolist()
        asked = [row for row in random.permutation(held).tolist() if fresh[row]][:MOST_PRACTISED]
        candidate = Policy(learned, fitted.history, embedder)
        contest, splits = judge(world, held, asked, candidate, incumbent), course.splits(candidate)

        whole = course.fit(without=())
        learned = replace(learned, ridge=whole.ridge, classifier=whole.classifier, taught=np.unique(taught))
        return Trained(Policy(learned, whole.history, embedder), contest, gain, splits)


def _check(cases: Sequence[Case], options: Options) -> None:
    if not (math.isfinite(options.cost_weight) and 0 <= options.cost_weight <= MOST_COST_WEIGHT):
        raise HousecallError(f"The cost weight must be from 0 to {MOST_COST_WEIGHT:,.0f}, not {options.cost_weight}.")
    if options.seed < 0:
        raise HousecallError("The seed cannot be negative.")
    if not cases:
        raise HousecallError("There are no outcomes to train on.")
    for case in cases:
        if not case.score or case.score.keys() != case.cost.keys():
            raise HousecallError(f"Case {case.id} needs a score and a cost for each model that was asked.")


class _Course:
    """The questions of one training, by fold. Fold 0 is held out. A compound question's rows are all of one fold."""

    def __init__(
        self,
        world: World,
        cast: Cast,
        fold_of: Array,
        options: Options,
        embedder: Embedder | None,
        random: np.random.Generator,
    ) -> None:
        self._world, self._cast, self._options, self._random, self.fold_of = world, cast, options, random, fold_of
        self._recorded: list[list[Question]] = []
        self._practised: list[list[Question]] = []
        for fold in range(FOLDS):
            rows = random.permutation(np.flatnonzero(fold_of == fold)).tolist()
            some = rows[:MOST_PRACTISED]
            compounds = world.compounds(some, int(COMPOUNDS * len(some)), random) if options.workflows else []
            # Half come without their task, as real questions do.
            simple = [Question((row,), world.cases[row].task if n % 2 else "") for n, row in enumerate(rows)]
            self._recorded.append(simple + compounds)
            self._practised.append(simple[:MOST_PRACTISED] + compounds)
        everything = [node for fold in self._recorded for node in _nodes(fold)]
        self.texts = Texts([world.text(node) for node in everything], embedder, random)

    def fit(self, without: Sequence[int]) -> Fitted:
        questions = [each for fold, some in enumerate(self._recorded) if fold not in without for each in some]
        return fit(self._world, questions, self.texts, scores=self._options.history)

    def estimate(self) -> tuple[Floats, Stage, Fitted]:
        """The blend, the stage with every estimate, and what was fitted to all but the held-out fold."""
        world, texts, options, read = self._world, self.texts, self._options, {}
        for fold in reversed(range(FOLDS)):
            fitted, same = self.fit(without=(0, fold)), {}
            for node in _nodes(self._practised[fold]):
                if (asked := (world.text(node), node.task)) not in same:
                    same[asked] = fitted.read(texts, *asked)
                read[node] = same[asked]
        taught = self._taught()
        blend = fit_blend([read[each] for each in taught], [world.direct(each) for each in taught], options.cost_weight)
        made: dict[int, Estimate] = {}
        for node, each in read.items():
            if id(each) not in made:
                made[id(each)] = estimate(*each, blend, self._cast, texts.key(world.text(node)))
        estimates = {node: made[id(each)] for node, each in read.items()}
        hubs = graph.hubs(self._cast.descriptions)
        return blend, Stage(world, texts, estimates, options.cost_weight, hubs, bool(options.workflows)), fitted

    def practise(self, stage: Stage, progress: Progress) -> tuple[Weights, bool, float]:
        """The network, whether it picks who answers, and its held-out gain. No network if that may be chance."""
        taught, held = self._taught(), self._practised[0]
        if not held:
            return {}, False, 0.0
        steps = max(len(taught) * WORKFLOW_PASSES, FEWEST_WORKFLOW_STEPS) if stage.workflows else len(taught) * PASSES
        weights = garnet.new_weights(self._random, typed=self._options.typed)
        weights = rehearse(stage, taught, weights, steps, self._random, progress)
        plain = stage.play(held, {})
        gained = stage.play(held, weights) - plain
        overrules = beyond_doubt(gained[[len(each.rows) == 1 for each in held]])
        if stage.workflows and not overrules:
            gained = stage.play(held, weights, overrules=False) - plain
        # Splitting was asked for, and the estimates cannot stand in for it, so less evidence will do.
        kept = likely(gained) if stage.workflows else overrules
        return weights if kept else {}, overrules, float(gained.mean())

    def splits(self, policy: Policy) -> float | None:
        if not self._options.workflows:
            return None
        trees = [Tree.of(self._world.text(each)) for each in self._practised[0] if len(each.rows) > 1]
        return fmean(policy.rank(tree, policy.models)[0].role == "planner" for tree in trees) if trees else 0.0

    def _taught(self) -> list[Question]:
        return [question for fold in self._practised[1:] for question in fold]


def _nodes(questions: Sequence[Question]) -> Iterator[Question]:
    """With every sub-question that planners can make of them."""
    for question in questions:
        yield question
        if len(question.rows) > 1:
            yield from _nodes(parts_of(question, MOST_PARTS))
