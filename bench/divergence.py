"""Measure `divergence`: `python -m bench.divergence [TABLE ...]` prints its method page's tables.

They are `held_out`, `one_population`, `discoveries` and `tuning`. Only the last was used to choose constants.
"""

import os
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.spatial.distance import jensenshannon

import jaxrel as jr
from bench.accuracy import print_rows
from jaxrel.populations import zipf

Pair = tuple[np.ndarray, np.ndarray]
Draw = Callable[[np.random.Generator, np.ndarray, int], np.ndarray | jr.Tally]

TEXTS = Path(os.environ.get("JAXREL_DATA", "")) / "text"


def scaled(*weights: np.ndarray) -> tuple[np.ndarray, ...]:
    return tuple(x / x.sum() for x in weights)


def variants(name: str, base: np.ndarray, spreads: tuple[float, float], lost: float, seed: int) -> dict[str, Pair]:
    """Pairs of populations that are the same as `base`, or depart from it in different ways."""
    rng = np.random.default_rng(seed)
    shape = 2, len(base)
    weights = {
        "the same": (base, base),
        **{f"log-normal factors of {x}": base * rng.lognormal(0, x, shape) for x in spreads},
        f"each without {lost:.0%} of the states": base * (rng.random(shape) > lost),
        "rare states differ most": rng.gamma(base / base.mean(), size=shape),
    }
    return {f"{name}, {change}": scaled(*pair) for change, pair in weights.items()}


def word_shares(*tallies: jr.Tally) -> Pair:
    return scaled(*jr.divergence(*tallies, n_permutations=0).counts)


def halves(text: str) -> Pair:
    return word_shares(
        *(jr.io.count_words(x, block_length=1) for x in (text[: len(text) // 2], text[len(text) // 2 :]))
    )


def tuning_pairs() -> dict[str, Pair]:
    bases = {
        "Zipf 1.1": zipf(1.1, 5000),
        "1,000 equal": zipf(0, 1000),
        "Log-normal 1.5": scaled(np.random.default_rng(0).lognormal(0, 1.5, 2000))[0],
    }
    pairs = {"Zipf 1.0 and 1.3": (zipf(1.0, 5000), zipf(1.3, 5000))}
    for name, base in bases.items():
        pairs |= variants(name, base, spreads=(0.35, 1.0), lost=0.25, seed=1)
    return pairs | ({"Halves of Darwin": halves(jr.datasets.darwin())} if TEXTS.is_dir() else {})


def held_out_pairs() -> dict[str, dict[str, Pair]]:
    rng = np.random.default_rng(2)
    options = {"spreads": (0.2, 0.7), "lost": 0.4, "seed": 3}
    tail = zipf(1.2, 10_000)
    groups = {
        "Dense": variants("6 states", zipf(1.0, 6), **options) | variants("60 states", zipf(0.7, 60), **options),
        "Sparse": {
            **variants("Zipf 0.9", zipf(0.9, 20_000), **options),
            **variants("Geometric", scaled(0.997 ** np.arange(3000))[0], **options),
            **variants("Dirichlet 0.3", rng.dirichlet(np.full(4000, 0.3)), **options),
            "Zipf 1.2, ranks shuffled from 100 on": (tail, np.append(tail[:100], rng.permutation(tail[100:]))),
            "Zipf 1.2, no state shared": (np.append(tail, 0 * tail), np.append(0 * tail, tail)),
        },
    }
    if TEXTS.is_dir():
        alice = (TEXTS / "alice_11.txt").read_text("utf-8")
        books = word_shares(*(jr.io.count_words(x, block_length=1) for x in (alice, jr.datasets.darwin())))
        groups["Words"] = {
            "Halves of Alice": halves(alice),
            "Alice and Darwin": books,
            "Darwin, and a mixture with 30% of Alice": (books[1], 0.7 * books[1] + 0.3 * books[0]),
            "Alice, the same": (books[0], books[0]),
        }
    return groups


def independent(rng: np.random.Generator, population: np.ndarray, size: int) -> np.ndarray:
    return rng.multinomial(size, population)


def filtered(least_count: int) -> Draw:
    def draw(rng: np.random.Generator, population: np.ndarray, size: int) -> np.ndarray:
        counts = rng.multinomial(size, population)
        return counts * (counts >= least_count)

    return draw


def sticky(stay: float) -> Draw:
    def draw(rng: np.random.Generator, population: np.ndarray, size: int) -> jr.Tally:
        visits = rng.choice(len(population), size, p=population)
        return jr.count(np.repeat(visits, rng.geometric(1 - stay, size))[:size])

    return draw


def topics(rng: np.random.Generator, population: np.ndarray, size: int) -> jr.Tally:
    """Passages of 200 words, in each of which a word used before is likelier, as in Pólya's urn."""
    words = rng.choice(len(population), size, p=population)
    place = np.arange(size) % 200
    earlier = np.arange(size) - place + rng.integers(np.maximum(place, 1))
    for i in np.flatnonzero(rng.random(size) < place / (place + 200)):
        words[i] = words[earlier[i]]
    return jr.count(words)


def measure(pair: Pair, sizes: tuple[int, int], n_runs: int, draw: Draw = independent, **options: int) -> dict:
    """The truth, and how `divergence` and the plug-in estimate fare on `n_runs` pairs of samples."""
    rng = np.random.default_rng(sizes)
    truth = jensenshannon(*pair) ** 2
    runs = []
    for seed in range(n_runs):
        found = jr.divergence(*(draw(rng, *x) for x in zip(pair, sizes, strict=True)), seed=seed, **options)
        claimed = (np.arange(len(pair[0])) if found.states is None else found.states.astype(int))[found.differs]
        n_false = np.isclose(pair[0][claimed], pair[1][claimed], atol=0).sum()
        plug_in = jensenshannon(*found.counts) ** 2
        runs.append(
            {
                "mean": found.estimate,
                "plug-in": plug_in,
                "square error": (found.estimate - truth) ** 2,
                "plug-in's square error": (plug_in - truth) ** 2,
                "covers": found.low - 1e-9 <= truth <= found.high + 1e-9,
                "width": found.high - found.low,
                "rejects": found.p_value <= 0.05,
                "found": len(claimed) - n_false,
                "false share": n_false / max(len(claimed), 1),
            }
        )
    return {"truth": truth} | {name: np.mean([run[name] for run in runs]) for name in runs[0]}


def grid(groups: dict[str, dict[str, Pair]], all_sizes: list[tuple[int, int]], n_runs: int) -> None:
    results = {
        (group, name, sizes): measure(pair, sizes, n_runs, n_permutations=0)
        for group, pairs in groups.items()
        for name, pair in pairs.items()
        for sizes in all_sizes
    }
    rows = []
    for group in *groups, "All":
        chosen = [result for key, result in results.items() if group in (key[0], "All")]
        covers, ours, theirs = np.array(
            [[x["covers"], x["square error"], x["plug-in's square error"]] for x in chosen]
        ).T
        ratio = np.sqrt(ours / theirs)[(ours > 1e-20) & (theirs > 1e-20)]  # both are exact if no state is shared
        errors = *(f"{np.sqrt(x).mean():.4f}" for x in (ours, theirs)), f"{np.exp(np.log(ratio).mean()):.2f}"
        rows.append([group, str(len(chosen)), f"{covers.mean():.1%}", *errors, f"{ratio.max():.2f}"])
    print_rows(["Populations", "Settings", "Coverage", "RMSE", "Plug-in's", "Ratio", "Worst ratio"], rows)
    rows = [
        [
            name,
            f"{sizes[0]:,} and {sizes[1]:,}",
            *(f"{x[f]:.3f}" for f in ("truth", "mean", "plug-in")),
            f"{x['covers']:.0%}",
        ]
        for (_, name, sizes), x in sorted(results.items(), key=lambda item: item[1]["covers"])[:6]
    ]
    print_rows(["Worst settings", "Sizes", "Truth", "Mean estimate", "Plug-in", "Coverage"], rows)


def tuning() -> None:
    grid({"Tuning": tuning_pairs()}, [(300, 300), (2000, 2000), (700, 30_000), (20_000, 20_000)], n_runs=20)


def held_out() -> None:
    grid(held_out_pairs(), [(200, 200), (1500, 1500), (500, 50_000), (5000, 50_000), (100_000, 100_000)], n_runs=40)


DRAWS = {
    "independent": independent,
    "singletons removed": filtered(2),
    "counts below 5 removed": filtered(5),
    "a state stays with chance 0.8": sticky(0.8),
    "in bursty passages": topics,
}


def one_population() -> None:
    base = zipf(1.0, 3000)
    rows = []
    for name, draw in DRAWS.items():
        for sizes in (3000, 3000), (3000, 30_000), (1000, 100_000):
            x = measure((base, base), sizes, 400 if draw is independent else 100, draw, n_permutations=99)
            shares = (f"{x[figure]:.1%}" for figure in ("rejects", "false share"))
            rows.append([name, f"{sizes[0]:,} and {sizes[1]:,}", f"{x['mean']:.4f}", f"{x['plug-in']:.3f}", *shares])
    print_rows(["Observations", "Sizes", "Mean estimate", "Plug-in", "p ≤ 0.05", "Any state differs"], rows)


def discoveries() -> None:
    base = zipf(1.0, 3000)
    other = base.copy()
    chosen = np.arange(4, 3000, 5)  # they swap their probabilities among themselves, so that no other changes
    other[chosen] = np.random.default_rng(4).permutation(base[chosen])
    rows = []
    for name, draw in DRAWS.items():
        for sizes in (30_000, 30_000), (5000, 50_000):
            x = measure((base, other), sizes, 60, draw, n_permutations=99)
            shares = (f"{x[figure]:.1%}" for figure in ("covers", "rejects", "false share"))
            rows.append([name, f"{sizes[0]:,} and {sizes[1]:,}", f"{x['mean']:.3f}", *shares, f"{x['found']:.0f}"])
    print(f"The true divergence is {x['truth']:.3f}.")
    print_rows(["Observations", "Sizes", "Mean estimate", "Coverage", "p ≤ 0.05", "False discoveries", "True"], rows)


def main() -> None:
    for table in held_out, one_population, discoveries, tuning:
        if table.__name__ in sys.argv or len(sys.argv) == 1:
            table()


if __name__ == "__main__":
    main()
