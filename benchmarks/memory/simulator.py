"""The real simulator, alfworld 0.4.2, as the judge of episodes played in `game.py`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from unittest.mock import patch

from benchmarks.memory.game import Game, View, World


class DisagreementError(Exception):
    pass


def check(game: Game, *episodes: Sequence[str]) -> int:
    """Replay the actions on both, and compare each observation, list of commands and verdict. Returns the steps."""
    import textworld
    from alfworld.agents.environment.alfred_tw_env import AlfredDemangler
    from textworld.envs import PddlEnv

    real = AlfredDemangler(PddlEnv(textworld.EnvInfos(won=True, admissible_commands=True)))
    with _translating_once():
        real.load(str(game.path))
        for actions in episodes:
            world = World(game)
            _compare(game, "the start", real.reset(), world.view)
            for action in actions:
                _compare(game, action, real.step(action)[0], world.step(action))
    return sum(map(len, episodes))


def _compare(game: Game, action: str, state, ours: View) -> None:
    theirs = View(state.feedback, tuple(state.admissible_commands), bool(state.won))
    if theirs != ours:
        raise DisagreementError(f"{game.path}, after {action}:\nthe simulator has {theirs}\nand game.py has {ours}")


@contextmanager
def _translating_once() -> Iterator[None]:
    """It translates the same problem at loading and at each reset, and again for a planner that is never asked."""
    import fast_downward

    translate = cache(fast_downward.pddl2sas)
    with patch.object(fast_downward, "pddl2sas", lambda domain, problem, **_: translate(domain, problem)):
        yield
