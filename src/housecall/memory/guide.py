"""One consumer's run: keep the chunk in hand while it fits, search when it does not, and report how the run ended."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from housecall.core.errors import HousecallError
from housecall.core.trajectories import Hit, Situation, Trajectory, Turn
from housecall.memory.messages import as_text
from housecall.memory.ranking.features import HISTORY
from housecall.memory.ranking.reranker import MOST_RECEIPTS
from housecall.memory.ranking.words import jaccard, ordered, words

if TYPE_CHECKING:
    from housecall.memory.library import Memory

SAME_ACTION = 0.5  # the same verb on another object is about this alike
VERB = 2  # terms at the start of an action that say what it does, as in "kubectl delete"
SURPRISE = 0.1  # an observation less like the expected one than this means that the runs have parted
DETOURS = 1  # steps of its own in a row that a consumer may take and keep the chunk
CHOICES = 5  # hits that are offered to `usable`


class Guide:
    """Call `advise` before a step, `took` after it, and `finish` at the end. It belongs to one thread.

    What it gives is advice, and never an instruction. Observations and actions are text, or anything that JSON holds.
    """

    def __init__(self, memory: "Memory", task: str, consumer: str = "") -> None:
        if not isinstance(task, str) or not task.strip() or not isinstance(consumer, str):
            raise HousecallError("A guide needs the task as text, and the consumer's name too if it has one.")
        self.task, self.consumer = task, consumer
        self.turns: list[Turn] = []
        self.receipts: list[str] = []  # of the chunks that were followed
        self.searches = 0
        self._memory = memory
        self._held: Hit | None = None
        self._observation = ""
        self._advised = False  # since the last step
        self._detours = 0

    def advise(self, observation: object, usable: Callable[[Hit], bool] | None = None) -> Hit | None:
        """The steps still ahead, or None if nothing helps. `usable` lets the consumer turn a chunk down."""
        observation = as_text(observation)
        again = self._advised and observation == self._observation
        self._observation, self._advised = observation, True
        if self._held and (again or self._fits(self._held)) and (usable is None or usable(self._held)):
            return self._held
        recent = tuple(self.turns[-HISTORY:])
        situation = Situation(task=self.task, recent=recent, observation=observation, consumer=self.consumer)
        self.searches += 1
        self._hold(next(filter(usable, self.search(situation, CHOICES if usable else 1)), None))
        return self._held

    def took(self, action: object, observation: object = None) -> None:
        """`observation` is what it acted on, for a step before which it asked no advice."""
        action, seen = as_text(action), self._observation if observation is None else as_text(observation)
        self.turns.append(Turn(observation=seen, action=action))
        self._observation, self._advised = "", False
        if not (held := self._held):
            return
        alike = [_alike(action, turn, held.task) for turn in held.steps]
        if max(alike) < SAME_ACTION:
            self._detours += 1
            self._held = held if self._detours <= DETOURS else None
            return
        if held.receipt and held.receipt not in self.receipts:
            self.receipts.append(held.receipt)
        passed = alike.index(max(alike)) + 1
        ahead = {"steps": held.steps[passed:], "position": held.position + passed}
        self._hold(held.model_copy(update=ahead) if ahead["steps"] else None)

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

    def search(self, situation: Situation, limit: int) -> Sequence[Hit]:
        return self._memory.search(situation, limit)

    def _hold(self, hit: Hit | None) -> None:
        self._held, self._detours = hit, 0

    def _fits(self, held: Hit) -> bool:
        expected, seen = words(held.steps[0].observation), words(self._observation)
        return not (expected and seen) or jaccard(expected, seen) >= SURPRISE


def _alike(action: str, advised: Turn, task: str) -> float:
    """A consumer changes the names that the producer took from its own task and observation, but not the verb."""
    if action == advised.action:
        return 1.0
    names, done = words(task) | words(advised.observation), words(action)
    verb = [term for term in ordered(advised.action)[:VERB] if term not in names]
    return jaccard(done, words(advised.action)) if done.issuperset(verb) else 0.0
