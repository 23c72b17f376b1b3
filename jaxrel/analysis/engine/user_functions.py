"""The user's own JAX functions, as parts of a program."""

import hashlib
import os
import re
from collections.abc import Callable
from functools import partial
from typing import Any

import jax

from jaxrel.runtime.device import scope


def name_of(function: Any) -> str:
    """What to call a function in results and errors."""
    if isinstance(function, partial):
        return name_of(function.func)
    return function if isinstance(function, str) else getattr(function, "__name__", type(function).__name__)


class UserFunction:
    """A function that selects a compiled program by what it computes now.

    Going by the object, as `jit` does, would reuse a stale program after a variable that it reads has changed, and
    would compile again for every new lambda or partial.
    """

    def __init__(self, function: Callable[[Any], Any], name: str, example: Callable[[], Any]) -> None:
        self.function = function
        # Checkpoints hold the digest, so it is of the function as the user wrote it, without our choice of precision.
        users_precision = jax.default_matmul_precision.value
        with scope(), jax.default_matmul_precision(users_precision):
            try:
                traced = jax.jit(lambda argument: function(argument)).trace(jax.eval_shape(example))
            except (jax.errors.TracerArrayConversionError, jax.errors.ConcretizationTypeError) as error:
                raise ValueError(f"{name} must be a pure JAX function: use jax.numpy, and no `if` on values") from error
            jaxpr = traced.jaxpr.jaxpr
            self.ignores_argument = not any(x is y for step in jaxpr.eqns for x in step.invars for y in jaxpr.invars)
            self.outputs = traced.out_info
            text = traced.lower().as_text()
            # The text does not show what a callback to Python computes, so such a function equals no other.
            self.digest = (
                os.urandom(32)
                if re.search("custom_call @\\w*callback", text)
                else hashlib.sha256(text.encode()).digest()
            )

    def __hash__(self) -> int:
        return hash(self.digest)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, UserFunction) and self.digest == other.digest
