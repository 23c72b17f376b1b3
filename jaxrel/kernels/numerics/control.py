"""Entering a trace safely, and control flow that stays cheap under `vmap`."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

Result = TypeVar("Result")
Operand = TypeVar("Operand")
Arguments = ParamSpec("Arguments")


def unwrapped(tree: Operand) -> Operand:
    """`tree`, after checking that JAX will not silently wrap its NumPy integers into 32 bits."""
    for leaf in jax.tree.leaves(tree):
        on_host = isinstance(leaf, np.ndarray | np.generic) and leaf.dtype.kind in "iu"
        if on_host and np.any(leaf != leaf.astype(jax.dtypes.canonicalize_dtype(leaf.dtype))):
            raise ValueError("these integers do not fit in 32 bits; enable jax_enable_x64")
    return tree


def checked_jit(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """`jax.jit`, with `unwrapped` arguments."""
    jitted = jax.jit(function)
    return wraps(function)(lambda *args, **kwargs: jitted(*unwrapped(args), **unwrapped(kwargs)))


def redo_unless(good: jax.Array, result: Result, redo: Callable[[Operand], Result], operand: Operand) -> Result:
    """`result` if `good`, else `redo(operand)`.

    Under `vmap` a `cond` always runs both branches. This loop runs only if some item of the batch needs it.
    """

    def once(state: tuple[jax.Array, Result]) -> tuple[jax.Array, Result]:
        # Tying the operand to the state stops XLA from hoisting the work out of the loop.
        return jnp.array(True), redo(lax.optimization_barrier((state[0], operand))[1])

    return lax.while_loop(lambda state: ~state[0], once, (good, result))[1]


def batch_last(function: Callable[..., Result]) -> Callable[..., Result]:
    """Make a function of one item from one whose first argument and results all carry a batch on their last axis.

    Every `vmap` around the result, however nested, is folded into that axis. `vmap`'s own rules would put the batch
    first, where it does not vectorise, and turn each update inside a loop into a scatter. Further arguments are
    shared by the whole batch. `function` is traced again later, so it must not close over a traced value.
    """
    batched = jax.custom_batching.custom_vmap(function)

    @batched.def_vmap
    def fold(size: int, is_batched: list[object], operand: object, *shared: object) -> tuple[Result, object]:
        if any(jax.tree.leaves(is_batched[1:])):
            raise ValueError("under vmap, this kernel's settings must be the same for the whole batch")

        def join(x: jax.Array, has_axis: bool) -> jax.Array:
            x = jnp.moveaxis(x if has_axis else jnp.broadcast_to(x, (size, *x.shape)), 0, -2)
            return x.reshape(*x.shape[:-2], -1)

        result = batched(jax.tree.map(join, operand, is_batched[0]), *shared)
        result = jax.tree.map(lambda x: jnp.moveaxis(x.reshape(*x.shape[:-1], size, -1), -2, 0), result)
        return result, jax.tree.map(lambda _: True, result)

    def of_one(operand: object, *shared: object) -> Result:
        return jax.tree.map(lambda x: x[..., 0], batched(jax.tree.map(lambda x: x[..., None], operand), *shared))

    return of_one
