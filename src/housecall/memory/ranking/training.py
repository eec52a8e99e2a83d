"""Fit rankers on the stored outcomes, and keep one only if it beats the one in use on tasks that neither has seen."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from housecall.core.errors import HousecallError
from housecall.core.records import Record
from housecall.memory.ranking.boosting import fit_trees
from housecall.memory.ranking.examples import Examples, examples
from housecall.memory.ranking.features import LAYOUT
from housecall.memory.ranking.fitting import fit_linear, fit_network
from housecall.memory.ranking.models import Model, Ranker, Scores, Trained, Untrained, standardised
from housecall.memory.ranking.reranker import Reranker
from housecall.store.rankers import Receipt

if TYPE_CHECKING:
    from housecall.memory.library import Memory

_FITS: dict[str, Callable[[Scores, Examples, np.random.Generator], Model]] = {
    "linear": fit_linear,
    "lambdamart": fit_trees,
    "feedforward": fit_network,
}
KINDS = tuple(_FITS)
HELD_OUT = 4  # one task in so many, by its digest: the same ones each time, so the ranker in use has not seen them
FEWEST_UNITS = 8  # independent comparisons on each side of the split; with fewer, a win cannot be told from luck
MARGIN = 2.5  # standard errors that a win must clear, since three rankers try and there may be few comparisons
LEAST_DEVIATION = 0.05  # branching barely moves a standing, and one later report must not then look like an extreme


class Trial(Record):
    kind: str
    quality: float  # the share of held-out pairs put in the right order, weighted by their stakes; 0.5 is chance


class Training(Record):
    kept: bool
    reason: str
    kind: str  # of the ranker in use afterwards
    version: int
    outcomes: int
    tasks: int
    held_out: int  # of the tasks
    incumbent: float | None = None  # the quality of the ranker that was in use
    trials: tuple[Trial, ...] = ()


def train(memory: "Memory", *, kind: str | None = None, dry_run: bool = False, seed: int = 0) -> Training:
    """Tries every kind unless one is named. Too few outcomes is an answer, not an error."""
    if kind is not None and kind not in KINDS:
        raise HousecallError(f"There is no ranker of that kind. Choose from {', '.join(KINDS)}.")
    reranker = Reranker(memory.store, memory.space)
    version, incumbent = reranker.current()
    outcomes = memory.store.rankers.outcomes(memory.space, LAYOUT)
    fitting, testing = split(outcomes)

    def answer(reason: str, *, kept: bool = False, **figures: object) -> Training:
        tasks, now = {each.task for each in outcomes}, reranker.learned()
        counts = {"outcomes": len(outcomes), "tasks": len(tasks), "held_out": sum(map(_held_out, tasks))}
        return Training.model_validate(
            {"kept": kept, "reason": reason, "kind": now.kind, "version": now.version} | counts | figures
        )

    if min(_units(fitting), _units(testing)) < FEWEST_UNITS:
        return answer(
            f"There are too few outcomes to learn from ({len(outcomes):,}). It takes about {HELD_OUT * FEWEST_UNITS} "
            "tasks on which some advice did better than other, or some hundreds of reports with mixed results."
        )
    rivals = {each: fit(each, fitting, seed) for each in ([kind] if kind else KINDS)}
    trials = [Trial(kind=each, quality=quality(ranker, testing)) for each, ranker in rivals.items()]
    best, before = max(trials, key=lambda trial: trial.quality), quality(incumbent, testing)
    said = (
        f"On held-out tasks the new {best.kind} ranker orders {best.quality:.0%} of pairs rightly, "
        f"and the one in use {before:.0%}"
    )
    kept = False
    if not _wins(rivals[best.kind], incumbent, testing):
        reason = f"{said}. That is no clear win, so nothing changed."
    elif dry_run:
        reason = f"{said}. It would be kept, but this was a dry run."
    elif memory.store.rankers.save(memory.space, rivals[best.kind].model_dump_json(), reranker.clock(), after=version):
        kept, reason = True, f"{said}. It is now in use."
    else:
        reason = f"{said}, but the ranker in use was replaced meanwhile. Train again."
    return answer(reason, kept=kept, incumbent=before, trials=trials)


def reset(memory: "Memory") -> None:
    """Go back to the untrained ranking. Outcomes and standings stay."""
    memory.store.rankers.save(memory.space, Untrained().model_dump_json(), Reranker(memory.store, memory.space).clock())


def split(outcomes: Sequence[Receipt]) -> tuple[Examples, Examples]:
    """Those to fit on, and those held out."""
    fitting = examples([each for each in outcomes if not _held_out(each.task)])
    return fitting, examples([each for each in outcomes if _held_out(each.task)])


def fit(kind: str, data: Examples, seed: int = 0) -> Trained:
    means, deviations = data.features.mean(axis=0, dtype=np.float64), data.features.std(axis=0, dtype=np.float64)
    never_varied = deviations < 1e-6  # such a feature has no say when it does
    deviations = np.where(never_varied, 1e6, np.maximum(deviations, LEAST_DEVIATION))
    standard = standardised(data.features, means, deviations)
    model = _FITS[kind](standard, data, np.random.default_rng(abs(seed)))
    raw = model.scores(standard)
    ranker = Trained(
        outcomes=len(raw),
        means=means.tolist(),
        deviations=deviations.tolist(),
        model=model,
        centre=float(raw.mean()),
        spread=float(raw.std()) or 1.0,
    )
    return ranker.model_copy(update={"floor": _floor(ranker.scores(data.features), data)})


def quality(ranker: Ranker, data: Examples) -> float:
    return float(_credit(ranker, data).sum() / data.stakes.sum())


def _held_out(task: str) -> bool:
    return int(task, 16) % HELD_OUT == 0


def _units(data: Examples) -> int:
    return len(np.unique(data.unit[data.group[data.better]])) if len(data.better) else 0


def _credit(ranker: Ranker, data: Examples) -> Scores:
    scores = ranker.scores(data.features)
    return np.asarray(data.stakes * (np.sign(scores[data.better] - scores[data.worse]) + 1) / 2)


def _wins(rival: Ranker, incumbent: Ranker, data: Examples) -> bool:
    """Pairs of one task rise and fall together, so the error is taken over tasks."""
    unit = np.unique(data.unit[data.group[data.better]], return_inverse=True)[1]
    gains = np.bincount(unit, _credit(rival, data) - _credit(incumbent, data))
    return bool(gains.mean() > MARGIN * gains.std(ddof=1) / np.sqrt(len(gains)))


def _floor(scores: Scores, data: Examples) -> float:
    """The score below which advice was, in sum, worse than none. Only branches show what none would have done."""
    order = np.argsort(scores[data.marginal], kind="stable")
    harm = data.utility[data.marginal][order].cumsum()
    if not len(harm) or harm.min() >= 0:
        return 0.0
    return float(np.nextafter(scores[data.marginal][order][harm.argmin()], 1))
