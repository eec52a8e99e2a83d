"""Stored outcomes as groups of rivals, and the pairs in which one did better than another."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from housecall.memory.ranking.features import NAMES, Matrix
from housecall.memory.ranking.models import Scores
from housecall.store.rankers import Receipt

GROUP = 10  # reported outcomes that are compared with each other; pairs grow with its square

Places = NDArray[np.int64]


@dataclass(frozen=True)
class Examples:
    """The rows of a group are together."""

    features: Matrix
    utility: Scores
    marginal: NDArray[np.bool_]  # measured against the same run without advice
    group: Places
    unit: Places  # for each group: its task, or itself if it mixes tasks. Units are independent of each other.
    better: Places
    worse: Places

    @property
    def stakes(self) -> Scores:
        """What getting each pair wrong costs."""
        return self.utility[self.better] - self.utility[self.worse]


def examples(outcomes: Sequence[Receipt]) -> Examples:
    groups = list(_groups(outcomes))
    rows = [each for group in groups for each in group]
    utility = np.array([each.utility for each in rows], np.float64)
    pairs, start = [np.zeros((0, 2), np.int64)], 0
    for group in groups:
        own = utility[start : start + len(group)]
        pairs.append(np.argwhere(own[:, None] > own[None, :]) + start)
        start += len(group)
    better, worse = np.concatenate(pairs).T
    units = [group[0].task if len({each.task for each in group}) == 1 else group[0].id for group in groups]
    return Examples(
        features=np.frombuffer(b"".join(each.features for each in rows), "<f4").reshape(-1, len(NAMES)),
        utility=utility,
        marginal=np.array([bool(each.branch) for each in rows], np.bool_),
        group=np.repeat(np.arange(len(groups)), [len(group) for group in groups]),
        unit=np.unique(units, return_inverse=True)[1],
        better=better,
        worse=worse,
    )


def _groups(outcomes: Sequence[Receipt]) -> Iterator[list[Receipt]]:
    """The fairest rivals there are: chunks tried from one point, else those for one task, else those of one time."""
    branches: dict[str, list[Receipt]] = defaultdict(list)
    tasks: dict[str, list[Receipt]] = defaultdict(list)
    for each in outcomes:
        (branches[each.branch] if each.branch else tasks[each.task]).append(each)
    yield from branches.values()
    alone = []
    for same in tasks.values():
        if len({each.utility for each in same}) > 1:
            yield from _cut(same)
        else:
            alone += same[-2:]  # a task that always ends the same way must not fill a group
    yield from _cut(alone)


def _cut(outcomes: list[Receipt]) -> Iterator[list[Receipt]]:
    return (outcomes[start : start + GROUP] for start in range(0, len(outcomes), GROUP))
