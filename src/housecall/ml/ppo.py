"""Proximal policy optimisation, for the router and for control skills alike. Start at `train`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from autograd.tracer import getval
from numpy.typing import NDArray

from housecall.ml import checkpoints
from housecall.ml.adam import Adam
from housecall.ml.checkpoints import Training
from housecall.ml.descent import descend, training
from housecall.ml.networks import FORBIDDEN, Network, Observation, Tensor
from housecall.ml.rollouts import Environments, Rollout, play
from housecall.ml.weights import Floats, Weights

Auxiliary = Callable[[Any, Weights, Observation], Tensor]  # (xp, weights, a batch) to a further loss

CHECKPOINTS = 20  # in one training
UNIT_DRIFT = 0.1  # how fast the critic's unit follows the returns: slowly, or its answers would mean something else


@dataclass(frozen=True, kw_only=True)
class Tuning:
    steps: int  # of all agents together
    horizon: int = 64  # steps of each agent between updates
    batch: int = 512
    epochs: int = 4
    rate: float = 3e-4  # at first; it falls to nothing
    discount: float = 0.99
    trace: float = 0.95  # GAE's lambda
    clip: float = 0.2
    entropy: float = 0.001
    value_weight: float = 0.5


@dataclass(frozen=True)
class Progress:
    steps: int
    total: int
    reward: float  # for each step of the last rollout
    entropy: float
    weights: Weights  # a copy


def train(
    network: Network,
    weights: Weights,
    heads: Sequence[int],
    environments: Environments,
    tuning: Tuning,
    random: np.random.Generator,
    *,
    auxiliary: Auxiliary | None = None,
    progress: Callable[[Progress], object] | None = None,
    checkpoint: Path | None = None,
) -> Weights:
    """`heads` has the number of choices in each part of an action. The same seed gives the same weights.

    It goes on from `checkpoint` if that exists. The environments then start anew, so the weights differ a little.
    """
    state, identity = Training(Adam(weights), random), checkpoints.identify(weights, tuning)
    if checkpoint and checkpoint.exists():
        checkpoints.resume(checkpoint, identity, state)
    objective, saved = _Objective(network, heads, tuning, auxiliary), state.steps
    with training():
        while state.steps < tuning.steps:
            unit = state.value_unit if state.steps else 0.0  # an untrained critic's answers are noise
            rollout = play(network, state.optimiser.weights, heads, environments, tuning.horizon, random, unit)
            entropy = _update(state, objective, rollout)
            state.steps += rollout.rewards.size
            if checkpoint and state.steps >= min(tuning.steps, saved + tuning.steps / CHECKPOINTS):
                checkpoints.save(checkpoint, identity, state)
                saved = state.steps
            if progress:
                reward = float(rollout.rewards.sum() / max(1, rollout.counts.sum()))
                copy = {name: each.copy() for name, each in state.optimiser.weights.items()}
                progress(Progress(min(state.steps, tuning.steps), tuning.steps, reward, entropy, copy))
    return state.optimiser.weights


@dataclass(frozen=True)
class _Samples:
    observation: Observation
    taken: Floats  # 1 at the logit that each head chose
    likelihood: Floats  # the log of the action's probability when it was taken
    advantage: Floats
    target: Floats  # for the critic

    def at(self, rows: NDArray[np.int64]) -> "_Samples":
        observation = {name: each[rows] for name, each in self.observation.items()}
        return _Samples(observation, self.taken[rows], self.likelihood[rows], self.advantage[rows], self.target[rows])


class _Objective:
    def __init__(self, network: Network, heads: Sequence[int], tuning: Tuning, auxiliary: Auxiliary | None) -> None:
        self._network, self.tuning, self._auxiliary = network, tuning, auxiliary
        self.starts = np.cumsum([0, *heads[:-1]])
        self._head_of = np.repeat(np.arange(len(heads)), heads)
        self._together = (self._head_of[:, None] == self._head_of).astype(np.float32)

    def log_softmax(self, xp: Any, logits: Tensor, mask: NDArray[Any] | None) -> Tensor:
        """Within each head."""
        if mask is not None:
            logits = logits * mask.astype(np.float32) + np.where(mask, np.float32(0), FORBIDDEN)
        shifted = logits - np.maximum.reduceat(getval(logits), self.starts, axis=1)[:, self._head_of]
        return shifted - xp.log(xp.exp(shifted) @ self._together)

    def loss(self, batch: _Samples, xp: Any, weights: Weights) -> Tensor:
        tuning, advantage = self.tuning, batch.advantage
        logits, value = self._network(xp, weights, batch.observation)
        logs = self.log_softmax(xp, logits, batch.observation.get("mask"))
        ratio = xp.exp(xp.sum(logs * batch.taken, axis=1) - batch.likelihood)
        # The clipped objective is flat wherever the policy has already moved far enough the right way.
        unclipped = np.where(advantage > 0, getval(ratio) < 1 + tuning.clip, getval(ratio) > 1 - tuning.clip)
        gain = xp.sum(ratio * (advantage * unclipped))
        entropy = -xp.sum(xp.exp(logs) * logs)
        error = value - batch.target
        loss = (tuning.value_weight * xp.sum(error * error) - gain - tuning.entropy * entropy) / len(advantage)
        return loss + self._auxiliary(xp, weights, batch.observation) if self._auxiliary else loss


def _update(state: Training, objective: _Objective, rollout: Rollout) -> float:
    """Learn from one rollout, and return the entropy that its policy had."""
    tuning, counts = objective.tuning, rollout.counts
    if not counts.any():
        return 0.0
    advantage = rollout.advantages(tuning.discount, tuning.trace)[counts]
    returns = advantage + rollout.values[:-1][counts]
    if size := float(np.sqrt(np.mean(returns**2))):
        state.value_unit += (UNIT_DRIFT if state.steps else 1.0) * (size - state.value_unit)
    observation = {name: each[counts] for name, each in rollout.observations.items()}
    logs = objective.log_softmax(np, rollout.logits[counts], observation.get("mask"))
    taken = np.zeros_like(logs)
    np.put_along_axis(taken, rollout.actions[counts] + objective.starts, 1, axis=1)
    standard = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
    samples = _Samples(observation, taken, (logs * taken).sum(axis=1), standard, returns / state.value_unit)

    rate = tuning.rate * (1 - state.steps / tuning.steps)
    for _ in range(tuning.epochs):
        for rows in np.array_split(state.random.permutation(len(logs)), max(1, len(logs) // tuning.batch)):
            descend(state.optimiser, partial(objective.loss, samples.at(rows)), rate)
    return float(-(np.exp(logs) * logs).sum(axis=1).mean())
