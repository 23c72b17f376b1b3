"""The manual's tables. Each function prints one, and says whether all its rows meet their aim."""

import warnings

from bench.dry_run.model import DryRun, dry_run
from bench.headline import BUDGETS, SCALABLE, baseline_seconds_each
from bench.job import cell, timed
from jaxrel.runtime import chunks, device

_HEADINGS = "Launches | Waits | Moved | Peak memory | Compiling | Host | Modelled"
_RATIO = 100


def _head(first: str, last: str) -> None:
    headings = f"| {first} | {_HEADINGS} | {last} |"
    print(headings, "|---|" + "--:|" * (headings.count("|") - 2), sep="\n")


def _cells(result: DryRun) -> str:
    work = result.work
    sizes = f"{work.bytes_moved / 1e9:,.1f} GB | {result.peak_bytes / 2**20:,.0f} MiB"
    times = f"{result.compile_seconds:.0f} s | {cell(result.recording.host_seconds)} | {cell(result.seconds)}"
    return f"{work.launches:,.0f} | {work.waits:,.0f} | {sizes} | {times}"


def _fits(result: DryRun) -> bool:
    with device.emulating(result.recording.accelerator):
        return result.peak_bytes <= chunks.budget()


def budgets() -> bool:
    """The jobs that have budgets."""
    _head("Job", "Budget")
    within = []
    for name, budget in BUDGETS.items():
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "the fit has not converged")
            result = dry_run(budget.build())
        print(f"| {name} | {_cells(result)} | {budget.launches:,}; {budget.waits} |", flush=True)
        within.append(result.work.launches <= budget.launches and result.work.waits <= budget.waits and _fits(result))
    return all(within)


def massive(share: int = 16) -> bool:
    """The massive jobs. A CPU can follow only a `share` of each; scaling that up repeats its fixed costs."""
    _head("Job, as run", "Whole job | Modelled, and the baseline's time over it")
    within = []
    for name, job in SCALABLE.items():
        n = job.massive // share
        result = dry_run(job.build(n))
        seconds = result.seconds * job.massive / n
        baseline = baseline_seconds_each(job) * job.massive
        print(f"| {n:,} {name} | {_cells(result)} | {job.massive:,} | {cell(seconds, baseline)} |", flush=True)
        within.append(seconds <= baseline / _RATIO and _fits(result))
    return all(within)


def beside_the_cpu(names: list[str]) -> bool:
    """Benchmarks at their large size, with their warm time on this CPU."""
    from bench.jobs import JOBS

    _head("Job", "This CPU")
    within = []
    for name in names:
        work = JOBS[name].build(JOBS[name].large)[0]
        result = dry_run(work)
        if result.programs:
            work()
            on_the_cpu = timed(work, at_least=0.3)[0]
            print(f"| {name} | {_cells(result)} | {cell(on_the_cpu)} |", flush=True)
            within.append(result.seconds < on_the_cpu and _fits(result))
    return all(within)
