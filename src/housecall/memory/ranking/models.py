"""Rankers as they are stored, and their forward passes. A ranker is numbers in JSON: loading one runs no code."""

from functools import cached_property
from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from housecall.core.records import Record
from housecall.memory.ranking.features import LAYOUT, NAMES, Matrix

Scores = NDArray[np.float64]
Numbers = tuple[float, ...]

MOST_DEVIATIONS = 5.0  # a value far outside what training saw must not decide the ranking alone
LONG_RUN = 0.1  # the share of its score that a run loses by being e times as long as its rivals


class Untrained(Record):
    """The first stage's order, with a lean towards runs that got there in fewer steps."""

    kind: Literal["untrained"] = "untrained"

    def scores(self, features: Matrix) -> Scores:
        excess = features[:, NAMES.index("run_excess")].clip(0, 2)
        return np.asarray(features[:, NAMES.index("first_score")] * (1 - LONG_RUN * excess), np.float64)


class Linear(Record):
    kind: Literal["linear"] = "linear"
    weights: Numbers

    def scores(self, standard: Scores) -> Scores:
        return np.asarray(standard @ np.array(self.weights))


class Network(Record):
    """One hidden layer."""

    kind: Literal["feedforward"] = "feedforward"
    hidden: tuple[Numbers, ...]
    bias: Numbers
    output: Numbers

    def scores(self, standard: Scores) -> Scores:
        return np.asarray(activations(standard, np.array(self.hidden), np.array(self.bias)) @ np.array(self.output))


def activations(standard: Scores, hidden: Scores, bias: Scores) -> Scores:
    return np.asarray(np.tanh(standard @ hidden + bias))


class Trees(Record):
    """Full binary trees of one depth, each in heap order: the children of node n are 2n + 1 and 2n + 2."""

    kind: Literal["lambdamart"] = "lambdamart"
    columns: tuple[tuple[int, ...], ...]
    thresholds: tuple[Numbers, ...]
    leaves: tuple[Numbers, ...]

    @cached_property
    def _arrays(self) -> tuple[NDArray[np.int64], Scores, Scores]:
        return np.array(self.columns), np.array(self.thresholds), np.array(self.leaves)

    def scores(self, standard: Scores) -> Scores:
        columns, thresholds, leaves = self._arrays
        rows, trees = np.arange(len(standard))[:, None], np.arange(len(leaves))
        node = np.zeros((len(standard), len(leaves)), np.int64)
        for _ in range(columns.shape[1].bit_length()):
            node = 2 * node + 1 + (standard[rows, columns[trees, node]] > thresholds[trees, node])
        return np.asarray(leaves[trees, node - columns.shape[1]].sum(axis=1))


Model = Linear | Network | Trees


class Trained(Record):
    kind: Literal["trained"] = "trained"
    layout: int = LAYOUT
    outcomes: int
    means: Numbers
    deviations: Numbers
    model: Annotated[Model, Field(discriminator="kind")]
    centre: float = 0.0  # of the model's scores in training
    spread: float = Field(1.0, gt=0)
    floor: float = 0.0  # advice that scored below this did more harm than good

    def scores(self, features: Matrix) -> Scores:
        """From 0 to 1."""
        raw = self.model.scores(standardised(features, np.array(self.means), np.array(self.deviations)))
        return sigmoid((raw - self.centre) / self.spread)


def standardised(features: Matrix, means: Scores, deviations: Scores) -> Scores:
    return np.asarray(((features - means) / deviations).clip(-MOST_DEVIATIONS, MOST_DEVIATIONS))


def sigmoid(values: Scores) -> Scores:
    return np.asarray(0.5 + 0.5 * np.tanh(values / 2))


Ranker = Untrained | Trained
