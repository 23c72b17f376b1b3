"""Control flow that stays cheap under `vmap`."""

from collections.abc import Callable
from typing import TypeVar

import jax
import jax.numpy as jnp
from jax import lax

Result = TypeVar("Result")
Operand = TypeVar("Operand")


def redo_unless(good: jax.Array, result: Result, redo: Callable[[Operand], Result], operand: Operand) -> Result:
    """`result` if `good`, else `redo(operand)`.

    Under `vmap` a `cond` always runs both branches. This loop runs only if some item of the batch needs it.
    """

    def once(state: tuple[jax.Array, Result]) -> tuple[jax.Array, Result]:
        # Tying the operand to the state stops XLA from hoisting the work out of the loop.
        return jnp.array(True), redo(lax.optimization_barrier((state[0], operand))[1])

    return lax.while_loop(lambda state: ~state[0], once, (good, result))[1]
