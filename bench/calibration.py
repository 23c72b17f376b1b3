"""Slow checks of error rates: `python -m bench.calibration [tuning|chains|independent|filtered|tables|cells ...]`."""

import sys
import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.stats import entropy

import jaxrel as jr
from bench.series import HELD_OUT, TRIALS, TUNING, Chain
from jaxrel import populations
from jaxrel.analysis.estimators.unseen import least_count
from jaxrel.analysis.inputs.counts import as_batch

POPULATIONS = {
    "2 states": np.array([0.9, 0.1]),
    "10 equal states": populations.uniform(10),
    "300 equal states": populations.uniform(300),
    "5,000 equal states": populations.uniform(5000),
    "geometric 0.95": populations.geometric(0.95),
    "lognormal 1.5 on 2,000": populations.lognormal(1.5, 2000),
    "Zipf 1.1 on 1e4": populations.zipf(1.1, 10**4),
    "Zipf 2 on 1e4": populations.zipf(2, 10**4),
}


def _coverage(series: dict[str, Chain], n_runs: int) -> Iterator[list[str]]:
    """The ideal width is twice the 95th percentile of the estimate's absolute error."""
    yield ["Series", "Coverage", "If taken as independent", "Bias", "If independent", "Width", "Width / ideal"]
    for name, chain in series.items():
        rng, found = np.random.default_rng(0), []
        for _ in range(n_runs):
            states, truth = chain(rng)
            tally = jr.count(states, trials=TRIALS.get(name))
            ours, plain = jr.entropy_interval(tally), jr.entropy_interval(tally.counts)
            covered = [x.low <= truth <= x.high for x in (ours, plain)]
            found.append([*covered, ours.estimate - truth, plain.estimate - truth, ours.high - ours.low])
        columns = np.array(found, float).T
        width, ideal = np.median(columns[4]), 2 * np.quantile(np.abs(columns[2]), 0.95)
        means = columns[:4].mean(axis=1)
        figures = [f"{x:.1%}" for x in means[:2]] + [f"{x:+.3f}" for x in means[2:]]
        yield [name, *figures, f"{width:.3f}", f"{width / ideal:.1f}"]


def tuning(n_runs: int = 200) -> Iterator[list[str]]:
    return _coverage(TUNING, n_runs)


def chains(n_runs: int = 200) -> Iterator[list[str]]:
    return _coverage(HELD_OUT, n_runs)


def independent(n_runs: int = 200) -> Iterator[list[str]]:
    yield ["Independent rows", "M", "Taken as dependent", "Mean width / plain"]
    rng = np.random.default_rng(0)
    for name, p in POPULATIONS.items():
        for size in (100, 3000):
            tallies = [jr.count(rng.choice(len(p), size, p=p)) for _ in range(n_runs)]
            ours, plain = jr.entropy_interval(tallies), jr.entropy_interval([tally.counts for tally in tallies])
            bounded = np.isfinite(plain.high)
            ratios = (ours.high - ours.low)[bounded] / (plain.high - plain.low)[bounded]
            alarms = np.mean(ours.block_length > 1)
            yield [name, f"{size:,}", f"{alarms:.1%}", f"{np.mean(ratios):.3f}"]


def filtered(n_runs: int = 2000) -> Iterator[list[str]]:
    sizes = 10, 100, 1000, 10**4, 10**5
    yield ["Fires on: honest / no singletons / no doubletons either", *(f"M = {size:,}" for size in sizes)]
    rng = np.random.default_rng(0)
    for name, p in POPULATIONS.items():
        cells = []
        for size in sizes:
            counts = rng.multinomial(size, p, n_runs)
            cuts = [counts, *(np.where(counts[:200] < least, 0, counts[:200]) for least in (2, 3))]
            kept = [cut[cut.any(axis=1)] for cut in cuts]
            rates = [f"{np.isnan(jr.unseen_mass(x)).mean():.1%}" if len(x) else "-" for x in kept]
            cells.append(" / ".join(rates))
        yield [name, *cells]


def tables(n_runs: int = 100) -> Iterator[list[str]]:
    yield ["Samples", "Honest: withheld", "Filtered: withheld", "Coverage of the rest", "If none were withheld"]
    rng, p = np.random.default_rng(0), POPULATIONS["lognormal 1.5 on 2,000"]
    for n_samples in (3, 6, 12, 20, 30, 60):
        found = []
        for counts in rng.multinomial(1000, p, (n_runs, n_samples)):
            cut = counts * (counts.sum(axis=0) > 1)
            honest, ours, plain = map(jr.entropy_interval, (pd.DataFrame(counts), pd.DataFrame(cut), cut))
            covered = ((x.low <= entropy(p)) & (entropy(p) <= x.high) for x in (ours, plain))
            found.append([honest.filtered, ours.filtered, *covered])
        alarms, withheld, held, unchecked = np.mean(found, axis=(0, 2))
        rest = f"{held / (1 - withheld):.1%}" if withheld < 1 else "-"
        yield [str(n_samples), f"{alarms:.1%}", f"{withheld:.1%}", rest, f"{unchecked:.1%}"]


def cells(n_runs: int = 100) -> Iterator[list[str]]:
    shapes = (4, 100), (12, 1000), (200, 100), (200, 1000)
    yield ["Taken as filtered: honest / no singletons", *(f"{n} samples of {size:,}" for n, size in shapes)]
    rng = np.random.default_rng(0)
    for name, p in POPULATIONS.items():
        if len(p) > 2000:
            continue
        rates = []
        for n_samples, size in shapes:
            tables = [rng.multinomial(size, p, n_samples) for _ in range(n_runs)]
            cut = [table * (table > 1) for table in tables if (table == 1).any()]
            found = [[least_count(as_batch(x, "", allow_empty=True)) > 1 for x in kind] for kind in (tables, cut)]
            rates.append(" / ".join(f"{np.mean(x):.0%}" if x else "-" for x in found))
        yield [name, *rates]


def main() -> None:
    """Run the checks that are named, or all. A number among the arguments sets the runs for each figure."""
    warnings.simplefilter("ignore", RuntimeWarning)
    n_runs, names = [int(x) for x in sys.argv[1:] if x.isdecimal()], [x for x in sys.argv[1:] if not x.isdecimal()]
    for check in (tuning, chains, independent, filtered, tables, cells):
        if check.__name__ in names or not names:
            for number, row in enumerate(check(*n_runs)):
                print(f"| {' | '.join(row)} |" + ("" if number else "\n|---|" + "--:|" * (len(row) - 1)), flush=True)
            print()


if __name__ == "__main__":
    main()
