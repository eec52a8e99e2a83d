import numpy as np
import pytest

from housecall.ml.adam import Adam


def test_the_first_step_is_as_long_as_the_rate_whatever_the_gradient():
    optimiser = Adam({"w": np.zeros(3)})
    optimiser.step({"w": np.array([1000, -0.1, 0])}, 0.01)
    assert optimiser.weights["w"] == pytest.approx([-0.01, 0.01, 0], rel=1e-4)


@pytest.mark.parametrize("precision", [np.float32, np.float64])
def test_it_finds_the_bottom_of_a_narrow_valley_and_leaves_the_given_arrays_alone(precision):
    given, bottom, steepness = np.zeros(2), np.array([3, -2]), np.array([1000, 0.01])
    optimiser = Adam({"w": given}, precision)
    weights = optimiser.weights["w"]
    for _ in range(500):
        optimiser.step({"w": steepness * (weights - bottom)}, 0.05)
    assert weights == pytest.approx(bottom, abs=0.01)
    assert (weights.dtype, given.tolist()) == (precision, [0, 0])
