"""Which device runs a program, in which precision, and how it is compiled."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

import jax

from jaxrel.runtime.disk_cache import traced

_CPU_OPTIONS = {
    # XLA stops at 256-bit vectors unless told otherwise. Processors without wider ones ignore this.
    "xla_cpu_prefer_vector_width": 512,
    # Every core has a chunk of its own, so splitting single operations among cores only adds waiting.
    # The second pass drops optimisation barriers before fusion in JAX 0.10, where they are needed.
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner,cse_barrier_expander",
}


def current_device() -> Any:
    """The device that the user's JAX settings select."""
    chosen = jax.default_device.value
    return jax.local_devices(backend=chosen)[0] if chosen is None or isinstance(chosen, str) else chosen


def is_pinned() -> bool:
    """Whether the user has chosen one device, with `jax.default_device`. Work then stays on it."""
    return not isinstance(jax.default_device.value, str | None)


def local_devices() -> list[Any]:
    """The devices of this process that share long work."""
    return [current_device()] if is_pinned() else jax.local_devices(backend=jax.default_device.value)


def on_cpu() -> bool:
    """Whether programs run on the CPU."""
    return bool(current_device().platform == "cpu")


@contextmanager
def scope() -> Iterator[None]:
    """Run in 64 bits (32 on a TPU), whatever the user's flags, and at once even inside the user's trace.

    The settings hold for this thread only. Convert results to NumPy before leaving.
    """
    with (
        jax.core.eval_context(),
        jax.enable_x64(current_device().platform != "tpu"),
        jax.numpy_rank_promotion("allow"),
        jax.numpy_dtype_promotion("standard"),
    ):
        yield


def program(function: Callable[..., Any], *static: str) -> Callable[..., Any]:
    """`jit` with jaxrel's compiler options; `static` names the arguments that select a program."""
    cpu = wraps(function)(lambda *args: traced(function, "cpu", *args))
    other = wraps(function)(lambda *args: traced(function, None, *args))
    for_cpu = jax.jit(cpu, static_argnames=static, compiler_options=_CPU_OPTIONS)
    for_others = jax.jit(other, static_argnames=static)
    return lambda *args: (for_cpu if on_cpu() else for_others)(*args)
