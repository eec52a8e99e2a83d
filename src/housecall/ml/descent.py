"""Gradient descent on a loss, which autograd differentiates. Only training imports this."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import autograd
import autograd.numpy
import numpy as np
from autograd.extend import defvjp
from threadpoolctl import threadpool_limits

from housecall.core.errors import HousecallError
from housecall.ml.adam import Adam
from housecall.ml.networks import Tensor
from housecall.ml.weights import Weights

Loss = Callable[[Any, Weights], Tensor]  # (xp, weights) to a scalar

MOST_GRADIENT = 0.5  # its norm, so that one odd batch cannot throw a policy far


@contextmanager
def training() -> Iterator[None]:
    """On matrices this small, a second thread is slower, and makes a seed's result depend on the machine."""
    defvjp(autograd.numpy.tanh, lambda result, _: lambda slope: slope * (1 - result * result))  # autograd's takes cosh
    with threadpool_limits(1, "blas"):
        yield


def descend(optimiser: Adam, loss: Loss, rate: float) -> None:
    """Take one step."""
    names = list(optimiser.weights)

    def of_arrays(*arrays: Tensor) -> Tensor:
        return loss(autograd.numpy, dict(zip(names, arrays, strict=True)))

    gradients = autograd.grad(of_arrays, tuple(range(len(names))))(*optimiser.weights.values())
    norm = sum(float(np.vdot(each, each)) for each in gradients) ** 0.5
    if not np.isfinite(norm):
        raise HousecallError("Training met a number that is not finite. Look for NaN in observations and rewards.")
    clipping = min(1.0, MOST_GRADIENT / (norm + 1e-9))
    optimiser.step({name: each * clipping for name, each in zip(names, gradients, strict=True)}, rate)
