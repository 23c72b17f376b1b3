"""Whether a selection's verdict holds, and what it costs: `python -m bench.selection [CHECK ...]`.

The checks are uniform, planted and cost.
"""

import sys
import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy.stats import chisquare

import jaxrel as jr
from tests.oracles.subsets import sector, table

Rows = Iterator[list[str]]


def uniform(n_tables: int = 200) -> Rows:
    """The p-value rests on two runs alone, so no more are made. With 19 shuffles it has 20 possible values."""
    yield ["Independent columns", "n", "p ≤ 0.05", "p ≤ 0.25", "p ≤ 0.5", "p ≤ 0.75", "χ² test of uniformity"]
    settings = {
        "400 x 18, unequal frequencies": (table, 4),
        "500 x 24, equal frequencies": (partial(sector, share=0), 6),
    }
    for name, (draw, n) in settings.items():
        p = np.array([jr.select_variables(draw(i), n, 2, seed=i, n_shuffles=19).p_value for i in range(n_tables)])
        fit = chisquare(np.bincount(np.rint(20 * p).astype(int), minlength=21)[1:]).pvalue
        yield [name, str(n), *(f"{np.mean(p <= level):.1%}" for level in (0.05, 0.25, 0.5, 0.75)), f"p = {fit:.2f}"]


def planted(n_tables: int = 20) -> Rows:
    """Six columns of 24 form a sector. A best subset with two of them or more holds dependent columns."""
    yield ["Copied", "n", "In the best", "Called dependent, of those that are", "Of the others", "With `beyond_null`"]
    for share, n in (0.7, 4), (0.7, 6), (0.4, 4), (0.4, 6):
        select = partial(jr.select_variables, n=n, n_runs=20)
        tables = [sector(i, share) for i in range(n_tables)]
        found = [select(data, seed=i) for i, data in enumerate(tables)]
        beyond = [select(data, seed=i, beyond_null=True, n_shuffles=0) for i, data in enumerate(tables)]
        hits, hits_beyond = (np.array([np.sum(one.best < 6) for one in results]) for results in (found, beyond))
        called = np.array([one.verdict.startswith("Some of the chosen") for one in found])
        shares = [f"{called[kind].sum()} of {kind.sum()}" for kind in (hits >= 2, hits < 2)]
        yield [f"{share:.0%}", str(n), f"{hits.mean():.1f}", *shares, f"{hits_beyond.mean():.1f}"]


def _timed(select: Callable[[], jr.Selection]) -> tuple[float, jr.Selection]:
    start = time.process_time()
    result = select()
    return time.process_time() - start, result


def cost() -> Rows:
    """The verdict's CPU time over that of the selection alone, both warm."""
    yield ["Table", "n", "Runs", "Shuffles", "Cost of the verdict"]
    family = jr.read_alignment(jr.datasets.fetch("proteins/PF00014_mgap6.fasta.gz"), max_identity=0.9)
    settings = [
        ("PF00014, 6,112 x 53", family, 10, 100),
        ("PF00014, 6,112 x 53", family, 10, 20),
        ("400 x 18", table(0), 5, 100),
        ("400 x 18", table(0), 2, 100),
        ("400 x 18", table(0), 2, 20),
        ("30,000 x 20, 5% ones", np.random.default_rng(0).random((30_000, 20)) < 0.05, 5, 100),
    ]
    for name, data, n, n_runs in settings:
        jr.select_variables(data, n, 2, n_shuffles=2)
        select = partial(jr.select_variables, data, n, n_runs)
        alone, _ = _timed(partial(select, n_shuffles=0))
        both, result = _timed(select)
        yield [name, str(n), str(n_runs), str(result.n_shuffles), f"{both / alone - 1:.1f}x"]


CHECKS = {"uniform": uniform, "planted": planted, "cost": cost}

if __name__ == "__main__":
    for check in sys.argv[1:] or CHECKS:
        print(f"\n{check}")
        for row in CHECKS[check]():
            print(f"| {' | '.join(row)} |", flush=True)
