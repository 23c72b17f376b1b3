"""Check an accelerator's answers against the CPU's, then time the headline jobs on it beside their baselines.

With no accelerator, the CPU takes its route. That tests this command, but the times mean nothing.
"""

import argparse
import os
import platform
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jax
import numpy as np

from bench.headline import SCALABLE, Scalable, baseline_seconds_each
from bench.job import cell, timed
from bench.routes import ROUTES
from jaxrel.runtime.device import Accelerator, emulating

_STAND_IN = Accelerator("gpu", 2**33)


def _stand_in() -> Accelerator | None:
    return _STAND_IN if jax.default_backend() == "cpu" else None


def check(route: str) -> str | None:
    """How the route's answer differs from the CPU's, if it does."""
    with jax.default_device("cpu"):
        expected = np.asarray(ROUTES[route](), float)
    with emulating(_stand_in()):
        found = np.asarray(ROUTES[route](), float)
    differs = ~np.isclose(found, expected, rtol=1e-9, atol=0)
    if not differs.any():
        return None
    return f"{differs.sum()} of {differs.size} values differ, by up to {np.abs(found - expected).max():.3g}"


def row(name: str, job: Scalable, shrink: int) -> str:
    """A line of the table. The baseline is timed on a few items, and scaled."""
    each = baseline_seconds_each(job._replace(n_timed=max(job.n_timed // shrink, 1)))
    cells = []
    for n in max(job.usual // shrink, 2), max(job.massive // shrink, 2):
        with emulating(_stand_in()):
            work = job.build(n)
            first, warm = (timed(work)[0] for _ in range(2))
        cells += [f"{n:,}", cell(first, n * each), cell(warm, n * each)]
    return f"| {name} | {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.accelerator", description=__doc__)
    parser.add_argument("words", nargs="*", help="take only the routes and jobs whose names hold a word")
    parser.add_argument("--shrink", type=int, default=1, help="divide every number of items by this")
    parser.add_argument("--output", type=Path, help="a file for the table")
    options = parser.parse_args()
    jax.config.update("jax_enable_compilation_cache", False)  # so that a first call compiles
    routes, jobs = (
        [name for name in names if not options.words or any(word in name for word in options.words)]
        for names in (ROUTES, SCALABLE)
    )
    if not routes and not jobs:
        parser.error(f"no route's or job's name holds any of {options.words}")
    if jax.default_backend() == "tpu":
        parser.error("a TPU computes in 32 bits, so its draws cannot be compared with the CPU's")

    # Most of a check is compiling, which threads can share.
    with ThreadPoolExecutor(max((os.cpu_count() or 1) // 2, 1)) as pool:
        faults = dict(zip(routes, pool.map(check, routes), strict=True))
    for route, fault in faults.items():
        print(f"{route}: {fault or 'as on the CPU'}", flush=True)

    device = jax.devices()[0].device_kind + (" standing in for an accelerator" if _stand_in() else "")
    lines = [
        f"{jax.device_count()} x {device}; host {platform.machine()}, {os.cpu_count()} cores; JAX {jax.__version__}."
        f" {sum(fault is None for fault in faults.values())} of {len(faults)} routes give the CPU's answer.\n",
        "| Job | Usual | First call | Warm | Massive | First call | Warm |\n|---|" + "--:|" * 6,
    ]
    print("", *lines, sep="\n")
    for name in jobs:
        lines.append(row(name, SCALABLE[name], options.shrink))
        print(lines[-1], flush=True)
    if options.output:
        options.output.write_text("\n".join(lines) + "\n", "utf-8")
    sys.exit(any(faults.values()))


if __name__ == "__main__":
    main()
