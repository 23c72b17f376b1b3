"""Time jaxrel and its baseline in turn: `python -m bench [WORD ...]` runs the jobs whose names hold a word."""

import multiprocessing
import platform
import sys
from concurrent.futures import ProcessPoolExecutor

import jax

from bench.timing import JOBS, measure


def shown(time: float) -> str:
    return f"{time:.2f} s" if time >= 1 else f"{1000 * time:.3g} ms"


def cells(times: list[float]) -> str:
    if len(times) == 1:
        return f"{shown(times[0])} | | "
    ours, theirs = times
    return f"{shown(ours)} | {shown(theirs)} | {theirs / ours:.{1 if theirs > ours else 2}f}x"


def main() -> None:
    print(f"{platform.machine()}, {multiprocessing.cpu_count()} cores, JAX {jax.__version__}\n")
    print("| Job | First call | Baseline's | Ratio | Warm | Baseline's | Ratio |\n|---|" + "--:|" * 6)
    for name in JOBS:
        if len(sys.argv) == 1 or any(word in name for word in sys.argv[1:]):
            # A new process for each job, so that its first call finds nothing compiled.
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                times = pool.submit(measure, name).result()
            print(f"| {name} | {' | '.join(map(cells, times))} |", flush=True)


if __name__ == "__main__":
    main()
