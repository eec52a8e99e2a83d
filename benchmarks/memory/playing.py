"""The consumer in a game: guided to the end, or branched for labels."""

from collections.abc import Sequence
from random import Random
from statistics import fmean

from benchmarks.memory.consumer import Consumer
from benchmarks.memory.game import Game, World
from benchmarks.memory.producers import MOST_STEPS
from housecall.core.trajectories import Hit, Situation, Turn
from housecall.memory.guide import Guide
from housecall.memory.library import Memory

CONSUMER = "consumer"
ROLLOUTS = 4  # orders of exploring that a branch is averaged over: in one, luck outweighs the advice


class Play:
    def __init__(self, game: Game, seed: int) -> None:
        self.world = World(game)
        self.agent = Consumer(game.task, self.world.view, Random(f"{game.id} {seed}"))
        self.turns: list[Turn] = []

    @property
    def over(self) -> bool:
        return self.world.view.won or len(self.turns) >= MOST_STEPS

    @property
    def score(self) -> float:
        """0 for a loss; for a win, the more the sooner."""
        return self.world.view.won * (1 - (len(self.turns) - 1) / MOST_STEPS)

    def fork(self) -> "Play":
        other = object.__new__(Play)
        other.world, other.agent, other.turns = self.world.fork(), self.agent.fork(), list(self.turns)
        return other

    def step(self, guide: Guide | None) -> None:
        view, agent = self.world.view, self.agent
        command = agent.certain(view)
        if not command and guide and (hit := guide.advise(view.observation, lambda hit: agent.adapt(view, hit.steps))):
            command = agent.adapt(view, hit.steps)
        command = command or agent.explore(view)
        if guide:
            guide.took(command, view.observation)
        self.turns.append(Turn(observation=view.observation, action=command))
        agent.note(command, self.world.step(command))

    def to_end(self, guide: Guide | None) -> "Play":
        while not self.over:
            self.step(guide)
        return self


class _Once(Guide):
    """It offers one chunk, and nothing after that."""

    def __init__(self, memory: Memory, task: str, advice: Hit | None) -> None:
        super().__init__(memory, task)
        self._advice = advice

    def search(self, situation: Situation, limit: int) -> list[Hit]:
        return [self._advice] if self._advice and self.searches == 1 else []


class Branches:
    """A `Replayable`. It branches where the consumer had to guess, since only there would it have asked."""

    def __init__(self, memory: Memory, game: Game, seed: int) -> None:
        self._memory, self._game, self._seed = memory, game, seed
        self._points: list[Play] = []
        self._endings: dict[tuple, float] = {}

    def situations(self) -> Sequence[Situation]:
        play = Play(self._game, self._seed)
        while not play.over:
            if not play.agent.certain(play.world.view):
                self._points.append(play.fork())
            play.step(None)
        return [
            Situation(
                task=self._game.task, recent=each.turns, observation=each.world.view.observation, consumer=CONSUMER
            )
            for each in self._points
        ]

    def score(self, point: int, advice: Hit | None) -> float:
        return fmean(self._rollout(point, advice, number) for number in range(ROLLOUTS))

    def _rollout(self, point: int, advice: Hit | None, number: int) -> float:
        play = self._points[point].fork()
        Random(f"{self._game.id} {self._seed} {point} {number}").shuffle(play.agent.places)
        guide = _Once(self._memory, self._game.task, advice)
        while not play.over and guide.searches < 2:
            play.step(guide)
        # The chunk is spent, so the rest follows from the steps taken, and many chunks lead to the same ones.
        key = (point, number, *(turn.action for turn in play.turns))
        if key not in self._endings:
            self._endings[key] = play.to_end(None).score
        return self._endings[key]
