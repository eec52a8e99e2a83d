"""One consumer's run: keep the chunk in hand while it fits, search when it does not, and report how the run ended."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from housecall.core.errors import HousecallError
from housecall.core.trajectories import Hit, Situation, Trajectory, Turn
from housecall.memory.ranking.features import HISTORY
from housecall.memory.ranking.reranker import MOST_RECEIPTS
from housecall.memory.ranking.words import jaccard, words

if TYPE_CHECKING:
    from housecall.memory.library import Memory

SAME_ACTION = 0.5  # the same verb on another object is about this alike, and another verb is less
SURPRISE = 0.1  # an observation less like the expected one than this means that the runs have parted
DETOURS = 1  # steps of its own in a row that a consumer may take and keep the chunk
CHOICES = 5  # hits that are offered to `usable`

Search = Callable[[Situation, int], Sequence[Hit]]


class Guide:
    """Call `advise` before a step, `took` after it, and `finish` at the end. It belongs to one thread.

    `search` stands in for the memory's own. What it gives is advice, and never an instruction.
    """

    def __init__(self, memory: "Memory", task: str, consumer: str = "", *, search: Search | None = None) -> None:
        self.task, self.consumer = task, consumer
        self.turns: list[Turn] = []
        self.receipts: list[str] = []  # of the chunks that were followed
        self.searches = 0
        self._memory, self._search = memory, search or memory.search
        self._held: Hit | None = None
        self._observation = ""
        self._advised = False  # since the last step
        self._detours = 0

    def advise(self, observation: str, usable: Callable[[Hit], bool] | None = None) -> Hit | None:
        """The steps still ahead, or None if nothing helps. `usable` lets the consumer turn a chunk down."""
        again = self._advised and observation == self._observation
        self._observation, self._advised = observation, True
        if self._held and (again or self._fits(self._held)) and (usable is None or usable(self._held)):
            return self._held
        recent = tuple(self.turns[-HISTORY:])
        situation = Situation(task=self.task, recent=recent, observation=observation, consumer=self.consumer)
        self.searches += 1
        self.hold(next(filter(usable, self._search(situation, CHOICES if usable else 1)), None))
        return self._held

    def hold(self, hit: Hit | None) -> None:
        """Take a chunk in hand, in place of any other."""
        self._held, self._detours = hit, 0

    def took(self, action: str, observation: str | None = None) -> None:
        """`observation` is what it acted on, for a step before which it asked no advice."""
        self.turns.append(Turn(observation=self._observation if observation is None else observation, action=action))
        self._observation, self._advised = "", False
        if not (held := self._held):
            return
        alike = [_alike(action, turn.action) for turn in held.steps]
        if max(alike) < SAME_ACTION:
            self._detours += 1
            self._held = held if self._detours <= DETOURS else None
            return
        if held.receipt and held.receipt not in self.receipts:
            self.receipts.append(held.receipt)
        passed = alike.index(max(alike)) + 1
        ahead = {"steps": held.steps[passed:], "position": held.position + passed}
        self.hold(held.model_copy(update=ahead) if ahead["steps"] else None)

    def finish(self, success: bool, *, score: float | None = None, producer: str | None = None) -> int:
        """Report to those it followed, and say how many receipts counted. With a `producer`, share the run too."""
        counted = 0
        if self.receipts:
            outcome = float(success) if score is None else score
            counted = self._memory.report(self.receipts[-MOST_RECEIPTS:], score=outcome, consumer=self.consumer or None)
        if producer and self.turns:
            run = Trajectory(task=self.task, producer=producer, success=success, steps=tuple(self.turns))
            if rejected := self._memory.add([run]).rejected:
                raise HousecallError(f"The run was not stored: {rejected[0].error}")
        return counted

    def _fits(self, held: Hit) -> bool:
        expected, seen = words(held.steps[0].observation), words(self._observation)
        return not (expected and seen) or jaccard(expected, seen) >= SURPRISE


def _alike(one: str, other: str) -> float:
    return 1.0 if one == other else jaccard(words(one), words(other))
