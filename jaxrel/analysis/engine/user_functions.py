"""The user's own JAX functions, as parts of a program."""

import hashlib
import os
import re
from collections.abc import Callable
from functools import partial
from typing import Generic, TypeVar

import jax

from jaxrel.runtime import checkpoints
from jaxrel.runtime.device import scope

Argument = TypeVar("Argument")
Output = TypeVar("Output")


def name_of(function: object) -> str:
    """What to call a function in results and errors."""
    if isinstance(function, partial):
        return name_of(function.func)
    return function if isinstance(function, str) else getattr(function, "__name__", type(function).__name__)


def _digest(lowered: jax.stages.Lowered) -> bytes:
    """Of a program's text, and of the arrays that it reads, which JAX 0.12 leaves out of the text."""
    text = lowered.as_text()
    if re.search("custom_call @\\w*callback", text):
        return os.urandom(32)  # the text does not show what a call to Python computes, so it equals no other
    if arrays := lowered._lowering.const_args:
        text += checkpoints.digest(list(arrays))
    return hashlib.sha256(text.encode()).digest()


class UserFunction(Generic[Argument, Output]):
    """A function that selects a compiled program by what it computes now.

    Going by the object, as `jit` does, would reuse a stale program after a variable that it reads has changed, and
    would compile again for every new lambda or partial.
    """

    def __init__(self, function: Callable[[Argument], Output], name: str, example: Callable[[], Argument]) -> None:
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
            lowered = traced.lower()
        self.digest = _digest(lowered)
        self._host_arrays = [array for array in lowered._lowering.const_args if not isinstance(array, jax.Array)]
        self._contents = checkpoints.digest(self._host_arrays)

    def _is_current(self) -> bool:
        """Whether the NumPy arrays that it read are unchanged. On JAX 0.12 its program may share their memory."""
        return checkpoints.digest(self._host_arrays) == self._contents

    def __hash__(self) -> int:
        return hash(self.digest)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, UserFunction) or self.digest != other.digest:
            return False
        return self._is_current() and other._is_current()
