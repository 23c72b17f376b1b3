"""Counting, and entropies of counts."""

import re
from collections import Counter
from functools import partial

import numpy as np
import pandas as pd
import scipy.stats

import jaxrel as jr
from bench import baselines, inputs, peers, plain
from bench.job import Ways, job, scratch
from bench.series import sticky


def _counts(*shape: int) -> np.ndarray:
    return np.random.default_rng(0).zipf(2, shape)


@job("`count` of integers; observations", 1000, 10**7, tolerance=0)
def count_integers(size: int) -> Ways:
    labels = inputs.shuffled(inputs.zipf(size))
    return lambda: len(jr.count(labels)), {
        "NumPy": lambda: len(np.unique(labels, return_counts=True)[1]),
        "pandas": lambda: len(pd.Series(labels).value_counts(sort=False)),
    }


@job("`count` of 100 bits; rows", 1000, 2 * 10**5, tolerance=0)
def count_rows(size: int) -> Ways:
    rows = np.random.default_rng(0).random((size, 100)) < 0.02
    return lambda: len(jr.count(rows)), {
        "NumPy": lambda: len(np.unique(rows, axis=0, return_counts=True)[1]),
        "pandas": lambda: len(pd.DataFrame(rows).value_counts(sort=False)),
    }


@job("`io.read_words`; words", 1000, 3 * 10**6, tolerance=0)
def read_words(size: int) -> Ways:
    (path := scratch() / "book.txt").write_text(" ".join(inputs.words(inputs.zipf(size))))
    return lambda: len(jr.io.read_words(path)), {
        "Counter": lambda: len(Counter(re.findall(r"\w+", path.read_text().lower())))
    }


@job("`io.read_observations`; rows", 1000, 3 * 10**6, tolerance=0)
def read_observations(size: int) -> Ways:
    (path := scratch() / "rows.csv").write_text("\n".join(["species", *inputs.words(inputs.zipf(size))]))
    return lambda: len(jr.io.read_observations(path, "species")), {
        "pandas": lambda: len(pd.read_csv(path, dtype=str, keep_default_na=False).species.value_counts())
    }


@job("`io.read_count_table`, 2,000 states; samples", 10, 1000, tolerance=0)
def read_count_table(size: int) -> Ways:
    path = scratch() / "table.csv"
    pd.DataFrame(inputs.table(2000, 5000, size)).rename(index="s{}".format, columns="t{}".format).to_csv(path)
    return lambda: jr.io.read_count_table(path, "rows").to_numpy(), {
        "pandas": lambda: pd.read_csv(path, index_col=0).to_numpy()
    }


@job("`io.read_count_table`, long; rows", 1000, 2 * 10**6, tolerance=0)
def read_long_table(size: int) -> Ways:
    rng = np.random.default_rng(0)
    rows = {"site": rng.integers(100, size=size), "species": rng.zipf(1.5, size) % 5000, "n": _counts(size)}
    pd.DataFrame(rows).assign(species=lambda x: "sp" + x.species.astype(str)).to_csv(
        path := scratch() / "long.csv", index=False
    )

    def pivoted() -> np.ndarray:
        frame = pd.read_csv(path).pivot_table("n", "site", "species", "sum", fill_value=0)
        return np.sort(frame.to_numpy().sum(axis=0))

    return lambda: np.sort(jr.io.read_count_table(path).to_numpy().sum(axis=0)), {"pandas": pivoted}


@job("`spectrum`; counts", 100, 10**7, tolerance=0)
def spectrum(size: int) -> Ways:
    counts = _counts(size)
    return partial(jr.spectrum, counts), {"NumPy": lambda: np.unique(counts[counts > 0], return_counts=True)}


@job("`resolution`; counts", 100, 10**7, tolerance=1e-9)
def resolution(size: int) -> Ways:
    from skbio.diversity.alpha import shannon

    counts = _counts(size)
    return partial(jr.resolution, counts), {
        "SciPy": partial(scipy.stats.entropy, counts),
        "scikit-bio": partial(shannon, counts),
    }


@job("`resolution` of a batch; samples of 10,000 counts", 10, 1000, tolerance=1e-9)
def batch_resolution(size: int) -> Ways:
    counts = _counts(size, 10_000)
    return partial(jr.resolution, counts), {"SciPy": partial(scipy.stats.entropy, counts, axis=1)}


@job("`relevance`; counts", 100, 10**7, tolerance=1e-9)
def relevance(size: int) -> Ways:
    counts = _counts(size)
    return partial(jr.relevance, counts), {
        "SciPy": lambda: scipy.stats.entropy(np.multiply(*np.unique(counts, return_counts=True)))
    }


@job("`entropy` of labels; M", 1000, 10**6, tolerance=1e-6)
def entropy(size: int) -> Ways:
    labels = inputs.shuffled(inputs.zipf(size))
    return lambda: jr.entropy(jr.count(labels, block_length=1)), {
        "infomeasure": peers.infomeasure_entropy(labels, "chao_wang_jost")
    }


@job("`entropy_interval`; counts", 100, 10**7)
def entropy_interval(size: int) -> Ways:
    return partial(jr.entropy_interval, _counts(size)), {}


@job("`entropy_interval` of a chain; M", 10**4, 3 * 10**6)
def chain_interval(size: int) -> Ways:
    states = sticky(baselines.zipf(1.2, 1000), 0.9, size, np.random.default_rng(0))[0]
    return lambda: jr.entropy_interval(jr.count(states)), {}


@job("`serial_dependence`; M", 1000, 3 * 10**6)
def serial_dependence(size: int) -> Ways:
    return partial(jr.serial_dependence, inputs.shuffled(inputs.zipf(size))), {}


@job("`unseen_mass`; counts", 100, 10**7, tolerance=1e-9)
def unseen_mass(size: int) -> Ways:
    from skbio.diversity.alpha import goods_coverage

    counts = _counts(size)
    return partial(jr.unseen_mass, counts), {"scikit-bio": lambda: 1 - goods_coverage(counts)}


@job("`fit_power_law`, 50 synthetic sets; M", 3000, 3 * 10**5)
def power_law(size: int) -> Ways:
    values = inputs.zipf(size)
    return partial(jr.fit_power_law, values, n_resamples=50), {"powerlaw": partial(peers.power_law_test, values, 50)}


@job("`fit_power_law` alone; values", 1000, 10**6)
def power_law_alone(size: int) -> Ways:
    values = np.random.default_rng(0).zipf(2.5, size)
    return partial(jr.fit_power_law, values, n_resamples=0), {"powerlaw": partial(peers.power_law_test, values, 0)}


@job("`hidden_field_spins`, 50 spins; rows", 1000, 5 * 10**5)
def hidden_field_spins(size: int) -> Ways:
    return partial(jr.hidden_field_spins, size, 50), {"NumPy": partial(plain.hidden_field_spins, size, 50)}


@job("`explained_variance`; M", 1000, 3 * 10**6, tolerance=1e-9)
def explained_variance(size: int) -> Ways:
    labels, covariate = inputs.shuffled(inputs.zipf(size)), np.arange(size) % 50
    return partial(jr.explained_variance, labels, covariate), {
        "NumPy": partial(plain.explained_variance, labels, covariate)
    }
