"""Seeded inputs of any size."""

import json
from pathlib import Path

import numpy as np

from bench import baselines

AMINO_ACIDS = np.frombuffer(b"-ACDEFGHIKLMNPQRSTVWY", np.uint8)


def darwin() -> np.ndarray:
    """The counts of the runs of letters in On the Origin of Species, from their spectrum."""
    case = json.loads((Path(__file__).parents[1] / "tests/reference/partitions.json").read_text())["darwin"]
    return np.repeat(case["frequency"], case["multiplicity"])


def zipf(size: int, exponent: float = 1.2) -> np.ndarray:
    """The counts of `size` observations of a million states, without zeros."""
    counts = np.random.default_rng(0).multinomial(size, baselines.zipf(exponent))
    return counts[counts > 0]


def shuffled(counts: np.ndarray) -> np.ndarray:
    """A label for each observation, in random order."""
    return np.random.default_rng(0).permutation(np.repeat(np.arange(len(counts)), counts))


def words(counts: np.ndarray) -> list[str]:
    spelled = np.array(["".join(chr(97 + int(digit)) for digit in str(n)) for n in range(len(counts))], object)
    return spelled[shuffled(counts)].tolist()


def table(n_states: int, least: int, n_samples: int) -> np.ndarray:
    """Samples of one Zipf population, from `least` observations up to ten times as many."""
    rng = np.random.default_rng(0)
    return rng.multinomial(rng.integers(least, 10 * least, n_samples), baselines.zipf(1.0, n_states))


def family(n_sequences: int, length: int = 60) -> np.ndarray:
    """Letters from 0 to 20, in sequences that are mutated copies of earlier ones."""
    rng = np.random.default_rng(0)
    rate, codes = rng.beta(0.7, 6, length), rng.integers(1, 21, (1, length), np.uint8)
    while len(codes) < n_sequences:
        fresh = rng.integers(0, 21, codes.shape, np.uint8)
        codes = np.concatenate([codes, np.where(rng.random(codes.shape) < rate, fresh, codes)])
    return rng.permutation(codes)[:n_sequences]


def write_fasta(codes: np.ndarray, path: Path) -> Path:
    path.write_text("".join(f">s{i}\n{row.tobytes().decode()}\n" for i, row in enumerate(AMINO_ACIDS[codes])))
    return path


def series(n_series: int) -> np.ndarray:
    """Rows of 500 returns, each following one of 20 sectors."""
    rng = np.random.default_rng(0)
    return rng.normal(size=(n_series, 500)) + rng.normal(size=(20, 500))[rng.integers(0, 20, n_series)]


def spike_trains(n_spikes: int, n_units: int = 50) -> list[np.ndarray]:
    """Bursty trains over 1,000 seconds, with `n_spikes` in all."""
    times = np.cumsum(np.random.default_rng(0).lognormal(0, 2, (n_units, n_spikes // n_units + 1)), axis=1)
    return list(np.round(1000 * times[:, :-1] / times[:, -1:], 5).clip(0, 999.99))


def write_spikes(trains: list[np.ndarray], path: Path) -> Path:
    path.write_text("unit,time\n" + "".join(f"u{i},{t}\n" for i, train in enumerate(trains) for t in train.tolist()))
    return path


def dendrogram(n: int) -> np.ndarray:
    """Any order of joining neighbours is a dendrogram, and this one needs no distances between all pairs."""
    merges, cluster, size, other_end = np.zeros((n - 1, 4)), list(range(n)), [1] * n, list(range(n))
    for row, left in enumerate(np.random.default_rng(0).permutation(n - 1).tolist()):
        low, high = other_end[left], other_end[left + 1]
        size.append(high - low + 1)
        merges[row] = cluster[left], cluster[left + 1], row, size[-1]
        other_end[low], other_end[high], cluster[low], cluster[high] = high, low, n + row, n + row
    return merges


def symmetric_couplings(n_units: int) -> np.ndarray:
    above = np.triu(np.random.default_rng(0).normal(0, 0.6 / np.sqrt(n_units), (n_units, n_units)), 1)
    return above + above.T
