"""Each reader of tables beside `pandas.read_csv`, on tall and wide files, and the memory that observations take.

pandas only parses, into the types that it guesses. The readers also find the header, check each cell and count.
"""

import sys
import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

import jaxrel as jr
from bench import inputs
from bench.job import scratch
from jaxrel.io.columns import read_cells

N_REPEATS = 3


def _frame(values: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(values).rename(index="r{}".format, columns="c{}".format)


def _cases(rng: np.random.Generator) -> Iterator[tuple[str, pd.DataFrame, Callable[[Path], object]]]:
    """A name, a table that is written without its index, and its reader."""
    for n_rows, n_columns in (200_000, 20), (2000, 2000), (200, 20_000):
        counts = _frame(rng.negative_binomial(0.2, 0.02, (n_rows, n_columns))).reset_index(names="OTU")
        yield f"`read_count_table`, {n_rows:,} x {n_columns:,}", counts, jr.io.read_count_table
    words = np.array(inputs.words(inputs.zipf(10**6)), object)
    long = pd.DataFrame({"site": rng.integers(100, size=10**6), "species": words, "n": rng.zipf(3, 10**6)})
    yield "`read_count_table`, long, 1,000,000 rows", long, jr.io.read_count_table
    single = _frame(rng.zipf(3, (10**6, 1))).reset_index(names="gene")
    yield "`read_counts`, 1,000,000 named states", single, jr.io.read_counts
    yield "`read_observations`, 1,000,000 labels", long[["species"]], jr.io.read_observations
    yield "`read_observations`, one of 3 columns", long, partial(jr.io.read_observations, columns="species")
    spins = _frame(rng.binomial(1, 0.05, (100_000, 40)))
    yield "`read_observations`, 100,000 x 40", spins, jr.io.read_observations
    yield "`read_spins`, 100,000 x 40", spins, jr.io.read_spins
    yield "`read_columns`, 100,000 x 40", spins, jr.io.read_columns
    for n_rows, n_columns in (100_000, 10), (1000, 1000):
        series = _frame(rng.normal(size=(n_rows, n_columns)).round(5))
        yield (
            f"series of `cluster`, {n_rows:,} x {n_columns:,}",
            series,
            lambda x: read_cells(x, (), {}, lambda name: "float64").numbers(),
        )
    spikes = pd.DataFrame({"unit": long.site, "time": np.sort(rng.uniform(0, 1000, 10**6)).round(5)})
    yield "`read_spikes`, 1,000,000 spikes", spikes, jr.read_spikes


def _seconds(work: Callable[[], object]) -> np.ndarray:
    """The least wall time and processor time."""
    times = []
    for _ in range(N_REPEATS):
        start = time.perf_counter(), time.process_time()
        work()
        times.append(np.subtract((time.perf_counter(), time.process_time()), start))
    return np.min(times, axis=0)


def _peak_mib(path: Path) -> float:
    """The most that Python, NumPy and Arrow hold while the file's rows are counted."""
    usual = pa.default_memory_pool()
    pa.set_memory_pool(pool := pa.proxy_memory_pool(usual))
    tracemalloc.start()
    jr.io.read_observations(path, block_length=1)
    peak = tracemalloc.get_traced_memory()[1] + pool.max_memory()
    tracemalloc.stop()
    pa.set_memory_pool(usual)
    return peak / 2**20


def main(word: str = "") -> None:
    """Print the ratios of the cases whose names hold `word`."""
    path = scratch() / "table.csv"
    print("| Reader | Wall time over pandas' | Processor time over pandas' |\n|---|---|---|")
    for name, frame, read in _cases(np.random.default_rng(0)):
        if word in name:
            frame.to_csv(path, index=False)
            wall, processor = _seconds(partial(read, path)) / _seconds(partial(pd.read_csv, path))
            print(f"| {name} | {wall:.2f} | {processor:.2f} |", flush=True)
    for n_rows in (10**6, 4 * 10**6) if not word else ():
        path.write_text(
            "site,species\n" + "".join(f"s{i % 10},sp{i % 997}\n" for i in range(10**4)) * (n_rows // 10**4)
        )
        print(f"{n_rows:,} observations take {_peak_mib(path):.0f} MiB at most.")


if __name__ == "__main__":
    main(*sys.argv[1:])
