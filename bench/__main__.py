"""Time jaxrel and its baselines in turn: `python -m bench [WORD ...]` runs the jobs whose names hold a word."""

import multiprocessing
import platform
import sys

import jax

from bench.job import cell
from bench.jobs import JOBS, named
from bench.timing import Times, device_kind, in_new_process, measure


def cells(size: int | str, times: list[Times]) -> str:
    _, first, warm = zip(*times, strict=True)
    shown = size if isinstance(size, str) else f"{size:,}" if size < 10**5 else f"{size:.0e}".replace("e+0", "e")
    return f"{shown} | {cell(*first)} | {cell(*warm)}"


def main() -> None:
    device = in_new_process(device_kind)  # this process must leave a GPU's memory to the jobs
    print(f"{platform.machine()}, {multiprocessing.cpu_count()} cores, {device}, JAX {jax.__version__}\n")
    print("| Job | Baseline | Small | First call | Warm | Large | First call | Warm |\n|---|---|" + "--:|" * 6)
    for name in named(sys.argv[1:]):
        sizes = JOBS[name].small, JOBS[name].large
        times = [in_new_process(measure, name, size) for size in sizes]
        baseline = ", ".join(dict.fromkeys(pair[1].name for pair in times if pair[1:])) or "none"
        print(f"| {name} | {baseline} | {' | '.join(map(cells, sizes, times))} |", flush=True)


if __name__ == "__main__":
    main()
