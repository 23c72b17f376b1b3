"""Which device runs a program, in which precision, and how it is compiled."""

import inspect
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import jax
import numpy as np
from jax._src import config, xla_bridge

from jaxrel.runtime.executables import Signature, run

_CPU_OPTIONS = {
    # XLA stops at 256-bit vectors unless told otherwise. Processors without wider ones ignore this.
    "xla_cpu_prefer_vector_width": 512,
    # Every core has a chunk of its own, so splitting single operations among cores only adds waiting.
    # The second pass drops optimisation barriers before fusion in JAX 0.10, where they are needed.
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner,cse_barrier_expander",
}
# These spare a CPU up to three quarters of the compiling, and make a program about seven times slower.
_BRIEF_OPTIONS: dict[str, object] = {"xla_backend_optimization_level": 0, "xla_cpu_parallel_codegen_split_count": 1}
if jax.__version_info__ < (0, 11):
    _BRIEF_OPTIONS["xla_cpu_use_fusion_emitters"] = False
_MOST_BRIEF_VALUES = 2**15  # in a program's arguments


class Accelerator(NamedTuple):
    """What the runtime needs to know of a GPU or a TPU."""

    platform: str
    memory: int
    """The bytes that JAX may use."""


_emulated: ContextVar[Accelerator | None] = ContextVar("emulated", default=None)


@contextmanager
def emulating(accelerator: Accelerator | None) -> Iterator[None]:
    """Take an accelerator's route, with its widths and its precision, on whatever device there is."""
    token = _emulated.set(accelerator)
    try:
        yield
    finally:
        _emulated.reset(token)


def emulated() -> Accelerator | None:
    """The accelerator of the enclosing `emulating`, if there is one."""
    return _emulated.get()


_is_stranded = False


def _after_fork() -> None:
    global _is_stranded
    _is_stranded = xla_bridge.backends_are_initialized()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def current_device() -> jax.Device:
    """The device that the user's JAX settings select."""
    if _is_stranded:
        raise RuntimeError(
            "this process was forked from one that had already used JAX, whose threads a fork leaves behind, so the"
            ' call would hang; start workers with multiprocessing.get_context("spawn")'
        )
    chosen = jax.default_device.value
    return jax.local_devices(backend=chosen)[0] if chosen is None or isinstance(chosen, str) else chosen


def is_pinned() -> bool:
    """Whether the user has chosen one device, with `jax.default_device`. Work then stays on it."""
    return not isinstance(jax.default_device.value, str | None)


def local_devices() -> list[jax.Device]:
    """The devices of this process that share long work."""
    return [current_device()] if is_pinned() else jax.local_devices(backend=jax.default_device.value)


def _platform() -> str:
    return str((emulated() or current_device()).platform)


def _has_64_bits() -> bool:
    return _platform() != "tpu"


def on_cpu() -> bool:
    """Whether programs run on the CPU. Only `runtime` may ask; other layers are given widths."""
    return _platform() == "cpu"


@contextmanager
def on_host(when: bool = True) -> Iterator[None]:
    """Run work that is serial by nature on the host's CPU, unless the user's JAX has been started without one.

    Pass in NumPy arrays and keys, and enter `scope` inside.
    """
    allowed = jax.config.values["jax_platforms"]
    if not when or on_cpu() or (allowed and "cpu" not in allowed.split(",")):
        yield
        return
    with emulating(None), jax.default_device("cpu"):
        yield


def check_fits(largest: int, what: str) -> None:
    """Refuse a whole number that the device's integers would wrap."""
    if largest >= 2**31 and not _has_64_bits():
        raise ValueError(
            f"{what} is {largest:,}, but a TPU computes in 32 bits and its limit is 2**31 - 1; make this call inside"
            ' `with jax.default_device("cpu"):`, or set JAX_PLATFORMS=cpu'
        )


@contextmanager
def scope() -> Iterator[None]:
    """Run in 64 bits (32 on a TPU), whatever the user's flags, and at once even inside the user's trace.

    The settings hold for this thread only. Convert results to NumPy before leaving.
    """
    with (
        jax.core.eval_context(),
        jax.enable_x64(_has_64_bits()),
        jax.default_matmul_precision("highest"),
        jax.numpy_rank_promotion("allow"),
        jax.numpy_dtype_promotion("standard"),
    ):
        yield


_is_brief: ContextVar[bool] = ContextVar("is_brief", default=False)


@contextmanager
def briefly(when: bool = True) -> Iterator[None]:
    """For programs that run once or twice: those with small arguments are not worth optimising."""
    token = _is_brief.set(when)
    try:
        yield
    finally:
        _is_brief.reset(token)


def _compiler_options(leaves: list[Any]) -> tuple[tuple[str, object], ...]:
    if not on_cpu():
        return ()
    is_brief = _is_brief.get() and sum(map(np.size, leaves)) <= _MOST_BRIEF_VALUES
    return (*_CPU_OPTIONS.items(), *(_BRIEF_OPTIONS.items() if is_brief else ()))


class Program:
    """A function that is compiled for whichever device is current when it is called."""

    def __init__(self, function: Callable[..., object], static: tuple[str, ...]) -> None:
        self.function = function
        self.static = [list(inspect.signature(function).parameters).index(name) for name in static]
        """The positions of the arguments that select a program."""

    def __call__(self, *args: Any) -> Any:
        static = tuple((i, type(x), x) for i, x in enumerate(args) if i in self.static)
        leaves, tree = jax.tree.flatten([x for i, x in enumerate(args) if i not in self.static])
        if config.disable_jit.value or any(isinstance(leaf, jax.core.Tracer) for leaf in leaves):
            return self.function(*args)
        for leaf in () if _has_64_bits() else leaves:
            if isinstance(leaf, np.ndarray | np.generic) and leaf.dtype.kind in "iu" and leaf.dtype.itemsize == 8:
                check_fits(int(np.abs(leaf).max(initial=0)), "a number in the input")
        signature = Signature(self.function, static, tree, tuple(map(jax.typeof, leaves)), _compiler_options(leaves))
        return run(signature, leaves, current_device())


def program(function: Callable[..., object], *static: str) -> Program:
    """`jit` with jaxrel's compiler options; `static` names the arguments that select a program."""
    return Program(function, static)


def preparation(compiled: Program, on_the_host: Callable[..., np.ndarray]) -> Callable[..., np.ndarray]:
    """The way to prepare a large input in 64 bits: `compiled` where the host would keep the device waiting."""
    return compiled if _has_64_bits() and not on_cpu() else on_the_host
