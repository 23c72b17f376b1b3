"""A model of a warm job's time on an H100. Its constants are assumed, not measured."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bench.dry_run.compiling import Compiled, compile_for_h100, h100
from bench.dry_run.hlo import SECTOR, Work
from bench.dry_run.recording import Recording

LAUNCH_SECONDS = 2e-6
WAIT_SECONDS = 1e-5
BYTES_PER_SECOND = 2e12  # three fifths of the data sheet's
OPERATIONS_PER_SECOND = 1e13  # three fifths of its float64 instructions, without the tensor cores
COPIED_PER_SECOND = 1e10  # over PCIe, from memory that is not pinned

ASSUMPTIONS = (
    f"The model adds {LAUNCH_SECONDS * 1e6:g} µs a launch, {WAIT_SECONDS * 1e6:g} µs a wait, traffic at"
    f" {BYTES_PER_SECOND / 1e12:g} TB/s with {SECTOR} bytes for each scattered access, arithmetic at"
    f" {OPERATIONS_PER_SECOND:.0e} operations a second, copies at {COPIED_PER_SECOND / 1e9:g} GB/s and this"
    " machine's time as the host. Nothing overlaps, scattered updates never collide, and a result that another"
    " program takes is not also fetched. It is not a measurement."
)


def device_seconds(work: Work) -> float:
    """The modelled time of some work on the device."""
    waiting = work.launches * LAUNCH_SECONDS + work.waits * WAIT_SECONDS
    return waiting + work.bytes_moved / BYTES_PER_SECOND + work.operations / OPERATIONS_PER_SECOND


class DryRun(NamedTuple):
    """A job's recording, and the cost of each of its programs."""

    recording: Recording
    programs: list[Compiled]

    @property
    def work(self) -> Work:
        return Work(*np.sum([Work(), *(program.work for program in self.programs)], axis=0))

    @property
    def peak_bytes(self) -> int:
        return max((program.peak_bytes for program in self.programs), default=0)

    @property
    def compile_seconds(self) -> float:
        return sum(program.compile_seconds for program in self.programs)

    @property
    def seconds(self) -> float:
        """The modelled time, with the host's."""
        copying = self.recording.bytes_copied / COPIED_PER_SECOND
        return device_seconds(self.work) + copying + self.recording.host_seconds


def dry_run(job: Callable[[], Any], n_runs: int = 2) -> DryRun:
    """Record the last of `n_runs` runs of a job, and compile its programs."""
    h100()
    recording = Recording()
    for _ in range(n_runs):
        recording.run(job)
    return DryRun(recording, list(map(compile_for_h100, recording.programs)))
