"""The linear and the feed-forward ranker. Both minimise the logistic loss of each pair, weighted by its stakes."""

import numpy as np

from housecall.memory.ranking.examples import Examples
from housecall.memory.ranking.models import Linear, Network, Scores, activations, sigmoid
from housecall.ml.adam import EPSILON, Adam

RIDGE = 0.02  # outcomes are noisy, and many features say nearly the same
NEWTON_STEPS = 8
PAIRS_AT_ONCE = 20_000

HIDDEN = 24
UPDATES, BATCH = 1_500, 256
RATE, DECAY = 0.003, 0.003


def fit_linear(standard: Scores, data: Examples, random: np.random.Generator) -> Linear:
    """By Newton's method, since there are few features."""
    weights = np.zeros(standard.shape[1])
    shares = data.stakes / data.stakes.sum()
    for _ in range(NEWTON_STEPS):
        gradient, curvature = RIDGE * weights, RIDGE * np.eye(len(weights))
        for start in range(0, len(shares), PAIRS_AT_ONCE):
            some = slice(start, start + PAIRS_AT_ONCE)
            difference = standard[data.better[some]] - standard[data.worse[some]]
            wrong = sigmoid(-difference @ weights)
            gradient -= (shares[some] * wrong) @ difference
            curvature += (difference.T * (shares[some] * wrong * (1 - wrong))) @ difference
        weights -= np.linalg.solve(curvature, gradient)
    return Linear(weights=weights.tolist())


def fit_network(standard: Scores, data: Examples, random: np.random.Generator) -> Network:
    """RankNet, by Adam, on pairs drawn in proportion to their stakes."""
    width = standard.shape[1]
    first = random.normal(0, width**-0.5, (width, HIDDEN))
    optimiser = Adam({"hidden": first, "bias": np.zeros(HIDDEN), "output": np.zeros(HIDDEN)}, np.float64)
    hidden, bias, output = optimiser.weights.values()
    batches = random.choice(len(data.better), (UPDATES, BATCH), p=data.stakes / data.stakes.sum())
    for step, pairs in enumerate(batches, 1):
        rows = standard[np.concatenate([data.better[pairs], data.worse[pairs]])]
        active = activations(rows, hidden, bias)
        scores = active @ output
        wrong = sigmoid(scores[BATCH:] - scores[:BATCH]) / BATCH
        by_score = np.concatenate([-wrong, wrong])
        by_unit = by_score[:, None] * output * (1 - active**2)
        gradients = {"hidden": rows.T @ by_unit, "bias": by_unit.sum(axis=0), "output": by_score @ active}
        decayed = {name: each + DECAY * optimiser.weights[name] for name, each in gradients.items()}
        # Scaled so, epsilon counts as added after the correction for bias, as in the textbook form.
        optimiser.step(decayed, RATE * (1 - step / (UPDATES + 1)), EPSILON * (1 - 0.999**step) ** 0.5)
    return Network(hidden=hidden.tolist(), bias=bias.tolist(), output=output.tolist())
