"""Each reader of tables beside `pandas.read_csv`, on tall and wide files, and the memory that observations take.

`read_csv` only parses, into the types that it guesses. So each reader is also set beside pandas doing its whole job.
"""

import sys
import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

import jaxrel as jr
from bench import inputs
from bench.job import scratch
from jaxrel.io.columns import read_cells

N_REPEATS = 3
N_ROWS = 2 * 10**6


def _frame(values: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(values).rename(index="r{}".format, columns="c{}".format)


class Case(NamedTuple):
    name: str
    table: pd.DataFrame
    read: Callable[[Path], object]
    finish: Callable[[pd.DataFrame], object]
    """What pandas has left to do after `read_csv`."""


def _as_counts(frame: pd.DataFrame) -> object:
    return frame.iloc[:, 0].to_numpy(object), frame.iloc[:, 1:].to_numpy()


def _as_series(path: Path) -> np.ndarray:
    return read_cells(path, (), {}, lambda name: "float64").numbers()


def _cases(rng: np.random.Generator) -> Iterator[Case]:
    for shape in (500_000, 20), (5000, 2000), (500, 20_000):
        counts = _frame(rng.negative_binomial(0.2, 0.02, shape)).reset_index(names="OTU")
        yield Case("`read_count_table`, {:,} x {:,}".format(*shape), counts, jr.io.read_count_table, _as_counts)
    words = np.array(inputs.words(inputs.zipf(N_ROWS)), object)
    long = pd.DataFrame({"site": rng.integers(100, size=N_ROWS), "species": words, "n": rng.zipf(3, N_ROWS)})
    pivot = partial(pd.pivot_table, values="n", index="site", columns="species", aggfunc="sum", fill_value=0)
    yield Case("`read_count_table`, long", long, jr.io.read_count_table, pivot)
    yield Case("`read_counts`, named", _frame(long[["n"]].to_numpy()).reset_index(), jr.io.read_counts, _as_counts)
    observations = partial(jr.io.read_observations, columns="species")
    yield Case("`read_observations`, a list", long[["species"]], observations, lambda x: x.species.value_counts())
    yield Case("`read_observations`, one of 3 columns", long, observations, lambda x: x.species.value_counts())
    spins = _frame(rng.binomial(1, 0.05, (200_000, 40)))
    yield Case("`read_observations`, 200,000 x 40", spins, jr.io.read_observations, pd.DataFrame.value_counts)
    yield Case("`read_spins`, 200,000 x 40", spins, jr.io.read_spins, lambda x: x.to_numpy(np.int8))
    for shape in (200_000, 10), (2000, 1000):
        series = _frame(rng.normal(size=shape).round(5))
        yield Case("series of `cluster`, {:,} x {:,}".format(*shape), series, _as_series, pd.DataFrame.to_numpy)
    spikes = pd.DataFrame({"unit": long.site, "time": np.sort(rng.uniform(0, 1000, N_ROWS)).round(5)})
    yield Case("`read_spikes`", spikes, jr.read_spikes, lambda x: [y.to_numpy() for _, y in x.groupby("unit").time])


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
    print("Wall time, then processor time.\n\n| Reader | Over `read_csv` | Over pandas' whole job |\n|---|---|---|")
    for case in _cases(np.random.default_rng(0)):
        if word in case.name:
            case.table.to_csv(path, index=False)
            ours = _seconds(partial(case.read, path))
            parsing = _seconds(partial(pd.read_csv, path))
            whole = parsing + _seconds(partial(case.finish, pd.read_csv(path)))
            ratios = ("{:.2f}, {:.2f}".format(*ours / theirs) for theirs in (parsing, whole))
            print(f"| {case.name} | {' | '.join(ratios)} |", flush=True)
    for n_rows in (10**6, 4 * 10**6) if not word else ():
        path.write_text(
            "site,species\n" + "".join(f"s{i % 10},sp{i % 997}\n" for i in range(10**4)) * (n_rows // 10**4)
        )
        print(f"{n_rows:,} observations take {_peak_mib(path):.0f} MiB at most.")


if __name__ == "__main__":
    main(*sys.argv[1:])
