"""Time and memory at each job's large size, over those at a tenth of it: `python -m bench.growth [WORD ...]`.

Status 1 means that one grew faster than docs/limits.md states. It reads the peak memory from Linux.
"""

import ctypes
import re
import sys
from pathlib import Path

from bench.job import timed
from bench.jobs import JOBS, named
from bench.timing import in_new_process

SLACK = 2  # for logarithms, padding, and leaving a cache
LEAST_MEMORY = 16  # MiB; below this the allocator's own noise would decide


def _mebibytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def cost(name: str, size: int) -> tuple[float, float]:
    """The seconds of a warm call, and the memory that it takes beyond its input."""
    work = JOBS[name].build(size)[0]
    work()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # forget the peak so far
    before = _mebibytes("VmRSS")
    seconds = timed(work, 0.3)[0]
    return seconds, _mebibytes("VmHWM") - before


def costs(name: str) -> list[tuple[float, float]]:
    return [cost(name, int(JOBS[name].large) // n) for n in (10, 1)]


def main() -> None:
    print("| Job | Size | Time grew | Allowed | MiB before | After | Allowed | |\n|---|" + "--:|" * 6 + "---|")
    n_missed = 0
    for name in named(sys.argv[1:]):
        job = JOBS[name]
        if isinstance(job.large, int) and not name.startswith("`jaxrel"):  # a command is a reader and a function
            (time, memory), (later_time, later_memory) = in_new_process(costs, name)
            most_time, most_memory = SLACK * 10**job.growth, SLACK * 10**job.memory * max(memory, LEAST_MEMORY)
            missed = later_time / time > most_time or later_memory > most_memory
            n_missed += missed
            print(
                f"| {name} | {job.large:,} | {later_time / time:.1f}x | {most_time:.0f}x | {memory:.0f} |"
                f" {later_memory:.0f} | {most_memory:.0f} | {'MISSED' * missed} |",
                flush=True,
            )
    sys.exit(n_missed > 0)


if __name__ == "__main__":
    main()
