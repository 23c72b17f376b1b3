"""The commands, from a cold start. A first call finds the disk cache empty; a warm one finds it filled."""

import compileall
import os
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import jaxrel as jr
from bench import inputs, plain
from bench.job import Ways, Work, job, scratch
from tests.oracles.grouping import sectors
from tests.oracles.networks import random_network


def python(*arguments: object) -> Work:
    """A new interpreter with a cache of its own, and with bytecode, as after an installation."""
    for package in Path(jr.__file__).parent, Path(inputs.__file__).parent:
        compileall.compile_dir(package, quiet=1)
    environment = {**os.environ, "XDG_CACHE_HOME": str(scratch()), "NUMBA_CACHE_DIR": str(scratch())}
    return partial(
        subprocess.run, [sys.executable, *map(str, arguments)], check=True, capture_output=True, env=environment
    )


def book(size: int | str) -> Path:
    counts = inputs.darwin() if isinstance(size, str) else inputs.zipf(size)
    (path := scratch() / "book.txt").write_text(" ".join(inputs.words(counts)))
    return path


def _csv(values: np.ndarray, **options: object) -> Path:
    frame = pd.DataFrame(values).rename(index="s{}".format, columns="t{}".format)
    frame.to_csv(path := scratch() / "table.csv", **options)
    return path


def _table(size: int) -> Path:
    return _csv(inputs.table(2000, 5000, size), index_label="sample")


def _groups(size: int) -> Path:
    frame = pd.read_csv(path := _table(size))
    pd.concat([frame, pd.Series(["a", "b"] * (size // 2), name="group")], axis=1).to_csv(path, index=False)
    return path


def _family(size: int) -> Path:
    return inputs.write_fasta(inputs.family(size), scratch() / "family.fasta")


def command(name: str, make: Callable[[int], object], options: str, size: int) -> Ways:
    given = make(size)
    return python("-m", "jaxrel", name, *options.format(given).split()), {
        "script": python("-c", f"from bench import scripts; scripts.{name}({str(given)!r})")
    }


for name, unit, small, large, make, options in (
    ("analyze", "words", "Darwin", 3 * 10**6, book, "{} --words"),
    ("entropy", "words", 1000, 3 * 10**6, book, "{} --words"),
    ("powerlaw", "words", 1000, 2 * 10**5, book, "{} --words --resamples 100"),
    ("rarefy", "samples", 10, 500, _table, "{} --size 5000 -s resolution"),
    ("compare", "samples", 10, 500, _groups, "{} --size 5000 --group group"),
    ("divergence", "samples", 10, 500, _table, "{}"),
    ("select", "sequences", 100, 5000, _family, "{} -n 6 --runs 20 --no-thin --shuffles 0"),
    ("group", "rows", 1000, 10**5, lambda n: _csv(sectors([5] * 10, 2, n, 0.7)[0], index=False), "{}"),
    ("contacts", "sequences", 100, 2 * 10**4, _family, "{}"),
    (
        "cluster",
        "series",
        50,
        2000,
        lambda n: _csv(inputs.series(n).T, index=False, float_format="%.4f"),
        "{} --no-refine",
    ),
    (
        "multiscale",
        "spikes",
        5000,
        5 * 10**4,
        lambda n: inputs.write_spikes(inputs.spike_trains(n, 10), scratch() / "spikes.csv"),
        "{} --start 0 --stop 1000",
    ),
    ("network", "steps", 1000, 10**5, lambda n: _csv(plain.run_network(random_network(60, 0), n), index=False), "{}"),
    ("convergence", "M", 100, 10**5, int, "-p zipf:1.2,30000 -s {} -e plugin"),
    ("frontier", "M", 100, 3000, int, "{}"),
):
    job(f"`jaxrel {name}`; {unit}", small, large)(partial(command, name, make, options))
