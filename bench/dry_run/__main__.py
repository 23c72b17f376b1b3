"""`python -m bench.dry_run`: for some code, for benchmarks, or for a table of the manual."""

import argparse
import os
import sys
from collections.abc import Callable
from functools import cache
from typing import Any

os.environ["JAX_PLATFORMS"] = "cpu"

import numpy as np

import jaxrel as jr
from bench.dry_run.model import ASSUMPTIONS, DryRun, device_seconds, dry_run


@cache
def zipf(sample_size: int, exponent: float = 1.2) -> np.ndarray:
    """A sample's counts of a million states."""
    p = np.arange(1, 10**6 + 1.0) ** -exponent
    return np.random.default_rng(0).multinomial(sample_size, p / p.sum())


def job_of(code: str, setup: str) -> Callable[[], Any]:
    """Running `code`, once `setup` has run."""
    names = {"jr": jr, "np": np, "zipf": zipf}
    exec(setup, names)
    compiled = compile(code, "CODE", "exec")
    return lambda: exec(compiled, names)


def report(result: DryRun) -> None:
    """Print a line for each program, and the totals."""
    print(f"{'program':34} {'calls':>6} {'launches':>10} {'waits':>7} {'MB moved':>10} {'G ops':>8}", end="")
    print(f" {'peak MiB':>9} {'compile s':>9} {'model ms':>9}")
    for called, (work, peak, seconds) in zip(result.recording.programs, result.programs, strict=True):
        print(
            f"{called.name:34.34} {called.n_calls:6,} {work.launches:10,.0f} {work.waits:7,.0f}"
            f" {work.bytes_moved / 1e6:10,.1f} {work.operations / 1e9:8,.2f} {peak / 2**20:9,.0f} {seconds:9.1f}"
            f" {1000 * device_seconds(work):9,.2f}"
        )
    work, recording = result.work, result.recording
    print(
        f"{work.launches:,.0f} launches and {work.waits:,.0f} waits; {recording.steps.trips:,.0f} loop trips;"
        f" {work.bytes_moved / 1e6:,.0f} MB moved, {recording.bytes_copied / 1e6:,.1f} MB copied;"
        f" peak {result.peak_bytes / 2**20:,.0f} MiB; {result.compile_seconds:.0f} s to compile;"
        f" host {1000 * recording.host_seconds:,.1f} ms; modelled {1000 * result.seconds:,.1f} ms",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m bench.dry_run", description="What a job would ask of an H100.", epilog=ASSUMPTIONS
    )
    parser.add_argument("code", nargs="?", help="Python, with jr, np and zipf(sample_size) defined")
    parser.add_argument("--setup", default="", help="Python to run first, which is not counted")
    parser.add_argument("--job", nargs="+", metavar="WORD", help="the benchmarks whose names hold a word")
    parser.add_argument("--small", action="store_true", help="take the benchmarks at their small size")
    parser.add_argument("--once", action="store_true", help="skip the warming run, and so overstate the host's time")
    parser.add_argument(
        "--table",
        choices=["budgets", "massive", "benchmarks"],
        help="print a table of the manual, and fail if a row misses its aim; --job chooses among the benchmarks",
    )
    options = parser.parse_args()
    if (options.code is None) == (options.job is None and options.table is None):
        parser.error("give code, or --job or --table")
    n_runs = 1 if options.once else 2
    print(ASSUMPTIONS, end="\n\n")
    if options.code is not None:
        report(dry_run(job_of(options.code, options.setup), n_runs))
        return
    from bench.dry_run import tables  # only these need the baselines' packages

    if options.table in ("budgets", "massive"):
        sys.exit(not getattr(tables, options.table)())
    from bench.jobs import JOBS, named

    if not (names := [name for name in named(options.job or []) if not name.startswith("`jaxrel ")]):
        parser.error(f"no function's benchmark has any of {options.job} in its name; commands run in other processes")
    if options.table:
        sys.exit(not tables.beside_the_cpu(names))
    for name in names:
        print(name)
        job = JOBS[name]
        report(dry_run(job.build(job.small if options.small else job.large)[0], n_runs))


if __name__ == "__main__":
    main()
