import jax
import numpy as np
import pytest
from scipy.spatial.distance import jensenshannon

from jaxrel import kernels


def test_the_kernel_gives_the_exact_value_of_deep_samples_in_float32():
    first, second = np.array([5, 3, 2, 0]) * 10**7, np.array([1, 1, 4, 4]) * 10**6
    assert jax.jit(kernels.jensen_shannon)(first, second) == pytest.approx(jensenshannon(first, second) ** 2, abs=1e-5)
