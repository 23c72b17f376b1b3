"""What the first `analyze` costs: `python -m bench.first_calls [N_SAMPLES ...]`."""

import statistics
import sys
from functools import partial

import numpy as np

import jaxrel as jr
from bench import baselines
from bench.job import timed
from bench.jobs.commands import python
from bench.timing import in_new_process, n_compiled

# Each table's least and greatest depth, as powers of ten, and the most programs that it should compile.
TABLES = {100: (3, 5, 12), 2000: (1, 7, 20)}
BOOKS = {"a book, with the order of its words": "tally", "the counts of its words": "tally.counts"}

_ANALYZE = """
import time, jax, jaxrel as jr
tally = jr.io.count_words(jr.datasets.darwin())
start = time.perf_counter()
jr.analyze({})
print(time.perf_counter() - start)
"""


def first_and_later(given: str) -> tuple[float, float]:
    """The seconds that the call takes in a new process: with an empty cache, and then with a filled one."""
    run = python("-c", _ANALYZE.format(given))
    first, *later = (float(run().stdout) for _ in range(6))
    return first, statistics.median(later)


def n_programs(n_samples: int) -> int:
    """How many programs `analyze` compiles for a table of uneven depths."""
    rng = np.random.default_rng(0)
    depths = 10 ** rng.uniform(*TABLES[n_samples][:2], n_samples)
    table = rng.multinomial(depths.astype(int), baselines.zipf(1.2, 20_000))
    return n_compiled(partial(jr.analyze, table, progress=False))


def main() -> None:
    importing = statistics.median(timed(python("-c", "import jax"))[0] for _ in range(5))
    print(f'`python -c "import jax"` takes {importing:.2f} s.\n\n| Measure | Value | Aim |\n|---|--:|--:|')
    for name, given in BOOKS.items():
        first, later = first_and_later(given)
        print(f"| `analyze` of {name}, the first time ever | {first:.1f} s, {first / importing:.1f} imports | 6 |")
        print(f"| the same in a later process | {later:.2f} s, {later / importing:.2f} imports | 1.2 |", flush=True)
    for n_samples in map(int, sys.argv[1:] or TABLES):
        least, most, aim = TABLES[n_samples]
        found = in_new_process(n_programs, n_samples)
        print(f"| programs for {n_samples:,} samples of depths 1e{least} to 1e{most} | {found} | {aim} |", flush=True)


if __name__ == "__main__":
    main()
