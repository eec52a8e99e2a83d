"""The one optimiser. It needs only NumPy: whoever calls it finds the gradients."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Arrays = Mapping[str, NDArray[Any]]

EPSILON = 1e-8  # against dividing by a gradient that has always been zero


class Adam:
    def __init__(self, weights: Arrays, precision: DTypeLike = np.float32) -> None:
        self.weights = {name: np.array(each, precision) for name, each in weights.items()}
        self.means = {name: np.zeros_like(each) for name, each in self.weights.items()}
        self.squares = {name: np.zeros_like(each) for name, each in self.weights.items()}
        self.steps = 0

    def step(self, gradients: Arrays, rate: float, epsilon: float = EPSILON) -> None:
        """Moves the weights in place. `epsilon` is added to the root of the squares before their bias is removed."""
        self.steps += 1
        unbiased_rate = rate * (1 - 0.999**self.steps) ** 0.5 / (1 - 0.9**self.steps)
        for name, gradient in gradients.items():
            mean, square = self.means[name], self.squares[name]
            mean += 0.1 * (gradient - mean)
            square += 0.001 * (gradient * gradient - square)
            self.weights[name] -= unbiased_rate * mean / (np.sqrt(square) + epsilon)
