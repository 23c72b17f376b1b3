"""What a user would write in place of each command. Each imports only what it needs, as its start is timed too."""

import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np


def _word_counts(path: str) -> np.ndarray:
    return np.array(list(Counter(re.findall("[a-z]+", Path(path).read_text().lower())).values()))


def _letters(path: str) -> np.ndarray:
    rows = np.array([np.frombuffer(line, np.uint8) for line in Path(path).read_bytes().split()[1::2]])
    return (np.cumsum(np.bincount(rows.ravel()) > 0) - 1)[rows]


def analyze(path: str) -> None:
    from bench import baselines

    baselines.greedy_entropies.enable_caching()
    print(baselines.bootstrap(_word_counts(path), 1000).std())


def entropy(path: str) -> None:
    import scipy.stats

    print(scipy.stats.entropy(_word_counts(path)))


def divergence(path: str) -> None:
    import pandas as pd
    from scipy.spatial.distance import pdist

    print(pdist(pd.read_csv(path, index_col=0), "jensenshannon") ** 2)


def powerlaw(path: str) -> None:
    from bench import peers

    print(peers.power_law_test(_word_counts(path), 100))


def rarefy(path: str) -> None:
    import pandas as pd

    from bench import plain

    print(plain.rarefy(pd.read_csv(path, index_col=0).to_numpy(), "resolution", 5000).mean(axis=1))


def compare(path: str) -> None:
    import pandas as pd

    from bench import plain

    print(plain.compare(pd.read_csv(path, index_col=0).drop(columns="group").to_numpy(), 5000))


def select(path: str) -> None:
    from bench import plain

    print(plain.select_variables(_letters(path), 6, 20).max())


def contacts(path: str) -> None:
    from tests.oracles.couplings import mean_field_scores

    print(mean_field_scores(_letters(path)).max())


def cluster(path: str) -> None:
    from bench import plain

    print(plain.merged_likelihood(np.corrcoef(np.loadtxt(path, delimiter=",", skiprows=1).T)))


def multiscale(path: str) -> None:
    """With the command's null of 100 random trains for each unit."""
    import pandas as pd

    from bench import plain

    rng = np.random.default_rng(0)
    for _, times in pd.read_csv(path).groupby("unit").time:
        trains = [(times.to_numpy() / 0.01).astype(int), *np.sort(rng.integers(0, 10**5, (100, len(times))))]
        print([plain.multiscale_relevance(ticks, 10**5) for ticks in trains][0])  # noqa: RUF015


def network(path: str) -> None:
    from bench import peers

    print(peers.logistic_regressions(np.loadtxt(path, np.int8, delimiter=",", skiprows=1)).max())


def information_by_hand(x: np.ndarray, y: np.ndarray, move: Callable[[np.ndarray], np.ndarray] | None = None) -> float:
    """The p-value of the plug-in information, which is all that a short script gets right."""
    move = move or np.random.default_rng(0).permutation
    rows = np.unique(x, return_inverse=True)[1] * (y.max() + 1)
    k_log_k = np.arange(len(x) + 1) * np.log(np.arange(len(x) + 1).clip(1))
    observed, *null = (k_log_k[np.bincount(rows + (move(y) if i else y))].sum() for i in range(1001))
    return (1 + np.sum(np.array(null) >= observed)) / 1001


def information(path: str) -> None:
    print(information_by_hand(*np.loadtxt(path, int, delimiter=",", skiprows=1).T))


def convergence(size: str) -> None:
    from bench import plain

    weights = np.arange(1.0, 30_001) ** -1.2
    print(plain.plugin_entropies(weights / weights.sum(), int(size)).std())


def frontier(size: str) -> None:
    from bench import plain

    print(plain.frontier(int(size), np.linspace(-0.99, 10, 46)))


def group(path: str) -> None:
    from bench import plain

    print(plain.merged_groups(np.loadtxt(path, np.uint8, delimiter=",", skiprows=1)))
