"""Running a job on the CPU along an accelerator's route, and noting every program that it calls."""

import inspect
import time
from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any
from unittest import mock
from weakref import WeakValueDictionary

import jax
from jax.extend.core import ClosedJaxpr

from bench.dry_run import loops
from jaxrel.runtime import chunks, device

H100 = device.Accelerator("gpu", 60 * 2**30)  # JAX takes three quarters of its memory


@dataclass
class Called:
    """One compiled program, and how it was used."""

    name: str
    jaxpr: ClosedJaxpr
    result_tree: jax.tree_util.PyTreeDef
    n_calls: int = 0
    ticks: Counter[str] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        self.run = jax.jit(lambda *leaves: loops.evaluate(self.jaxpr, leaves, lambda name: self.ticks.update([name])))

    @property
    def steps(self) -> loops.Steps:
        """Its loops' trips, and its waits, of which each call is one."""
        inside = loops.steps(self.jaxpr, self.n_calls, self.ticks)
        return inside._replace(waits=inside.waits + self.n_calls)


def _name_of(function: Callable[..., Any]) -> str:
    function = inspect.unwrap(getattr(function, "func", function))
    return f"{function.__module__.rpartition('.')[2]}.{function.__name__}"


class Recording:
    """The programs of a job, and what the host did for them. Work under `on_host` counts as the host's."""

    def __init__(self, accelerator: device.Accelerator = H100) -> None:
        self.accelerator = accelerator
        self._programs: dict[Hashable, Called] = {}
        self._on_device: WeakValueDictionary[int, jax.Array] = WeakValueDictionary()
        self._unused: dict[int, int] = {}
        self._in_programs = 0.0
        self.host_seconds = 0.0
        self.bytes_copied = 0
        """To the device, and back: results that no other program takes count as fetched."""
        self.result: Any = None

    @property
    def programs(self) -> list[Called]:
        return [called for called in self._programs.values() if called.n_calls]

    @property
    def steps(self) -> loops.Steps:
        """The trips and waits of all programs."""
        return loops.Steps(*map(sum, zip((0, 0), *(called.steps for called in self.programs), strict=True)))

    def _note_copies(self, arguments: list[Any], results: list[jax.Array]) -> None:
        for leaf in arguments:
            if id(leaf) in self._on_device:
                self.bytes_copied -= self._unused.pop(id(leaf), 0)
            else:
                self.bytes_copied += getattr(leaf, "nbytes", 8)
            if isinstance(leaf, jax.Array):
                self._on_device[id(leaf)] = leaf
        for leaf in results:
            self._on_device[id(leaf)] = leaf
            self._unused[id(leaf)] = leaf.nbytes
            self.bytes_copied += leaf.nbytes

    def _call(self, program: device.Program, arguments: tuple[Any, ...]) -> Any:
        start = time.perf_counter()
        static = {i: x for i, x in enumerate(arguments) if i in program.static}
        traced = {i: x for i, x in enumerate(arguments) if i not in static}
        leaves, tree = jax.tree.flatten(traced)
        key = program, tuple(static.items()), tree, tuple(map(jax.typeof, leaves))
        if key not in self._programs:

            def function(traced: dict[int, Any]) -> Any:
                return program.function(*((static | traced)[i] for i in range(len(arguments))))

            jaxpr, shapes = jax.make_jaxpr(function, return_shape=True)(traced)
            self._programs[key] = Called(_name_of(program.function), jaxpr, jax.tree.structure(shapes))
        called = self._programs[key]
        called.n_calls += 1
        results = jax.block_until_ready(called.run(*leaves))
        jax.effects_barrier()
        self._note_copies(leaves, results)
        self._in_programs += time.perf_counter() - start
        return jax.tree.unflatten(called.result_tree, results)

    def run(self, job: Callable[[], Any]) -> "Recording":
        """Run `job`, forgetting any earlier run but for its compiled programs. A second run has a warm host."""
        plain_call = device.Program.__call__

        def call(program: device.Program, *arguments: Any) -> Any:
            is_nested = any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(arguments))
            return plain_call(program, *arguments) if is_nested or device.on_cpu() else self._call(program, arguments)

        for called in self._programs.values():
            called.n_calls = 0
            called.ticks.clear()
        self._in_programs = self.bytes_copied = 0
        n_threads = chunks._n_threads
        with (
            mock.patch.object(device.Program, "__call__", call),
            # With one thread, the host's time is what is left when the programs' is taken away.
            mock.patch.object(chunks, "_n_threads", lambda size: n_threads(size) if device.on_cpu() else 1),
            device.emulating(self.accelerator),
        ):
            start = time.perf_counter()
            self.result = job()
            self.host_seconds = time.perf_counter() - start - self._in_programs
        return self
