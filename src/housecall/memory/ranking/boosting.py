"""LambdaMART: boosted trees on pairs, each weighted by what swapping it would do to the top of its list."""

import numpy as np

from housecall.memory.ranking.examples import Examples, Places
from housecall.memory.ranking.models import Scores, Trees, sigmoid

TREES, DEPTH, BINS = 120, 3, 16
SHRINKAGE = 0.08
COLUMNS = 0.5  # the share of the features that a tree may use
DAMPING = 0.01  # the share of all the curvature that is added to a leaf's, so that a few rows make no large step


def fit_trees(standard: Scores, data: Examples, random: np.random.Generator) -> Trees:
    edges = np.quantile(standard, np.arange(1, BINS) / BINS, axis=0).T
    binned = np.array([np.searchsorted(cuts, column) for cuts, column in zip(edges, standard.T, strict=True)])
    scores, stakes = np.zeros(len(standard)), data.stakes
    columns, thresholds, leaves = [], [], []
    for _ in range(TREES):
        pull, curvature = _lambdas(scores, stakes, data, random)
        allowed = random.permutation(len(binned))[: round(COLUMNS * len(binned))]
        splits, leaf, values = _grow(binned[allowed], pull, curvature)
        scores += values[leaf]
        columns.append([int(allowed[column]) for column, _ in splits])
        thresholds.append([float(edges[allowed[column], cut]) for column, cut in splits])
        leaves.append(values.tolist())
    return Trees.model_validate({"columns": columns, "thresholds": thresholds, "leaves": leaves})


def _lambdas(scores: Scores, stakes: Scores, data: Examples, random: np.random.Generator) -> tuple[Scores, Scores]:
    """For each row, which way its score should move, and the loss's curvature there."""
    order = np.lexsort((random.random(len(scores)), -scores, data.group))
    rank = np.empty(len(scores))
    rank[order] = np.arange(len(scores)) - np.searchsorted(data.group, data.group)
    discount = 1 / np.log2(rank + 2)
    swap = stakes * np.abs(discount[data.better] - discount[data.worse])
    wrong = sigmoid(scores[data.worse] - scores[data.better])

    def summed(rows: Places, values: Scores) -> Scores:
        return np.asarray(np.bincount(rows, values, len(scores)), np.float64)

    pull, bend = swap * wrong, swap * wrong * (1 - wrong)
    return summed(data.better, pull) - summed(data.worse, pull), summed(data.better, bend) + summed(data.worse, bend)


def _grow(binned: Places, pull: Scores, curvature: Scores) -> tuple[list[tuple[int, int]], Places, Scores]:
    """A level at a time. Returns each node's column and last bin on the left, each row's leaf, and the leaves."""
    damping = DAMPING * curvature.sum() + 1e-12
    node = np.zeros(len(pull), np.int64)
    splits: list[tuple[int, int]] = []
    for level in range(DEPTH):
        nodes = 2**level
        cells = node * BINS + binned
        pulls, bends = (
            np.array([np.bincount(row, values, nodes * BINS) for row in cells]).reshape(-1, nodes, BINS).cumsum(axis=2)
            for values in (pull, curvature)
        )
        left = pulls[..., :-1] ** 2 / (bends[..., :-1] + damping)
        right = (pulls[..., -1:] - pulls[..., :-1]) ** 2 / (bends[..., -1:] - bends[..., :-1] + damping)
        column, cut = np.divmod((left + right).transpose(1, 0, 2).reshape(nodes, -1).argmax(axis=1), BINS - 1)
        splits += zip(column.tolist(), cut.tolist(), strict=True)
        node = 2 * node + (binned[column[node], np.arange(len(node))] > cut[node])
    values = np.bincount(node, pull, 2**DEPTH) / (np.bincount(node, curvature, 2**DEPTH) + damping)
    return splits, node, SHRINKAGE * values
