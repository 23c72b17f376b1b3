"""Matrix products at the precision of their operands."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

import jax

Result = TypeVar("Result")
Arguments = ParamSpec("Arguments")


def full_precision(kernel: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """`kernel`, with no bits dropped in its matrix products or in their derivatives.

    By default a TPU multiplies float32 in bfloat16, and a GPU in TF32. Fits do not converge in so few bits.
    """

    @wraps(kernel)
    def precise(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        with jax.default_matmul_precision("highest"):
            return kernel(*args, **kwargs)

    return precise
