"""Refit the memory's rankers and the router's policy from what has been stored since. Each is kept only if it wins."""

from datetime import datetime

from housecall.api.policy_training import FEWEST_QUERIES, Request, train_policy
from housecall.api.running import silent
from housecall.core.config import Settings
from housecall.memory import ranking
from housecall.memory.library import Memory
from housecall.routing.cases import training_cases
from housecall.routing.roster import Roster
from housecall.store import Store
from housecall.store.access import HOUSECALL

_FROM_THE_HISTORY = Request(
    table=None, out=None, cost_weight=None, seed=0, workflows=False, lexical=False, force=False, unattended=True
)


def train_all(store: Store, settings: Settings, now: datetime) -> None:
    """Too little to learn from is no failure. Raises HousecallError."""
    for space in store.trajectories.spaces():
        if (training := ranking.train(Memory(store, settings.home, space))).kept:
            store.access.record(now, HOUSECALL, "memory.train", space, training.reason)
    if _has_a_history(store, settings) and (outcome := train_policy(_FROM_THE_HISTORY, settings, silent)).kept:
        store.access.record(now, HOUSECALL, "routing.train", outcome.where, f"From {outcome.rows:,} questions.")


def _has_a_history(store: Store, settings: Settings) -> bool:
    if len(settings.config.models) < 2:  # there is nothing to choose between
        return False
    return len({case.query for case in training_cases(store, Roster.of(settings))}) >= FEWEST_QUERIES
