"""Compiling a recorded program for an H100. XLA's GPU compiler needs only a description of the device."""

import time
from functools import cache
from pathlib import Path
from typing import NamedTuple

import jax
from jax.experimental import topologies

from bench.dry_run import loops
from bench.dry_run.hlo import Work, work_of
from bench.dry_run.recording import Called


class Compiled(NamedTuple):
    """A program's cost over all its calls."""

    work: Work
    peak_bytes: int
    """Its arguments, results and working memory, by the compiler's own figure."""
    compile_seconds: float


@cache
def h100() -> jax.Device:
    """A device to compile for, on which nothing can run."""
    description = Path(__file__).with_name("h100.txtpb").read_text()
    try:
        return topologies.get_topology_desc(platform="cuda", target_config=description, topology="1x1x1").devices[0]
    except (RuntimeError, NotImplementedError) as error:
        raise ModuleNotFoundError(f'the GPU compiler is missing ({error}); install ".[dry-run]"') from error


def compile_for_h100(called: Called) -> Compiled:
    """Compile a program, and read its cost."""
    placed = jax.sharding.SingleDeviceSharding(h100())
    with jax.enable_x64(True):
        types = [
            jax.ShapeDtypeStruct(x.shape, x.dtype, weak_type=x.weak_type, sharding=placed)
            for x in called.jaxpr.in_avals
        ]
        start = time.process_time()
        compiled = jax.jit(lambda *leaves: loops.evaluate(called.jaxpr, leaves), out_shardings=placed)
        compiled = compiled.lower(*types).compile()
    seconds = time.process_time() - start
    memory = compiled.memory_analysis()
    peak = memory.temp_size_in_bytes + memory.argument_size_in_bytes + memory.output_size_in_bytes
    return Compiled(work_of(compiled.as_text(), called.n_calls, called.ticks), peak, seconds)
