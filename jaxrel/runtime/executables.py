"""The compiled programs that a process holds: a bounded number, each built once however many threads want it."""

import threading
from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

import jax
from jax._src.config import trace_context
from jax.stages import Compiled

from jaxrel.runtime import disk_cache

MOST_HELD = 128  # a CPU's program maps memory up to some hundred times, and Linux ends a process at 65,530 maps


class Signature(NamedTuple):
    """All of a call that selects its program, apart from the device and JAX's settings."""

    function: Callable[..., object]
    static: tuple[tuple[int, type, Hashable], ...]
    """The position, the type and the value of each static argument."""
    tree: jax.tree_util.PyTreeDef
    """Of the other arguments."""
    types: tuple[object, ...]
    """Of their leaves."""
    options: tuple[tuple[str, object], ...]
    """The compiler's."""

    def compile(self, leaves: Sequence[object], suffix: str) -> Compiled:
        """A new function is traced each time, so that JAX's caches let go of the program when we do."""

        def flat(*leaves: object) -> object:
            arguments = list(jax.tree.unflatten(self.tree, leaves))
            for position, _, value in self.static:
                arguments.insert(position, value)
            return self.function(*arguments)

        flat.__name__ = getattr(self.function, "__name__", "program") + suffix
        return jax.jit(flat, compiler_options=dict(self.options)).lower(*leaves).compile()


class _Slot:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.compiled: Compiled | None = None


@lru_cache(MOST_HELD)
def _slot(*key: Hashable) -> _Slot:
    return _Slot()


_slots_lock = threading.Lock()


def run(signature: Signature, leaves: Sequence[Any], device: jax.Device) -> Any:
    """Call the program for `signature` on `device`, from memory, from the disk, or newly compiled."""
    placed = tuple(leaf.sharding for leaf in leaves if getattr(leaf, "committed", False))
    with _slots_lock:
        slot = _slot(signature, placed, device, trace_context())
    with slot.lock:
        if slot.compiled is None:
            slot.compiled = disk_cache.kept(partial(signature.compile, leaves), (signature, placed), device)
    return slot.compiled(*leaves)


def forget() -> None:
    """Drop every program from memory, as a new process would find it."""
    _slot.cache_clear()
