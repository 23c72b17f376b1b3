"""How well `fit_ising` matches moments: `python -m bench.maximum_entropy [retina] [exact] [rivals]`.

The method was tuned on the most active cells, on cells drawn with seed 1, and on the Supreme Court. These are others.
The last part needs `pip install "adabmDCA[cpu]"`, and runs only if it is named.
"""

import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.stats import entropy

import jaxrel as jr
from bench import boltzmann, inputs, plain
from tests.oracles.networks import ising_probabilities

_JUDGING_CHAINS, _SETTLING_SWEEPS = 2048, 300

SETTINGS = {
    40: {
        boltzmann.boltzmann_learning: {"rate": 12.0, "n_steps": 2000, "n_chains": 2048},
        boltzmann.adabmdca: {"rate": 1.0, "n_steps": 500, "n_chains": 4096},
    },
    100: {
        boltzmann.boltzmann_learning: {"rate": 5.0, "n_steps": 6000, "n_chains": 2048},
        boltzmann.adabmdca: {"rate": 0.4, "n_steps": 200, "n_chains": 4096},
    },
}
"""By the number of cells. The rates are the best of those tried on the tuning cells; adabmDCA's for 100 is scaled."""


class Verdict(NamedTuple):
    """Of a model, from chains that start all down and from chains that start all up."""

    spikes_from_below: float
    spikes_from_above: float
    worst_rate: float
    """Off the data's, as a share of it."""
    mismatch: float
    """Of the covariances, in standard errors of the data. It includes the noise of these chains."""
    without_noise: float
    """The same from the product of the two ends' gaps, in which that noise averages out."""
    within_two: float
    """The share of the covariances that are within two standard errors."""


def judge(rows: np.ndarray, model: np.ndarray, n_sweeps: int) -> Verdict:
    """Compare a model of `boltzmann` with the boolean `rows`, on fresh samples."""
    ends = []
    for is_up in False, True:
        chains = np.full((_JUDGING_CHAINS, len(model)), is_up)
        boltzmann.run_chains(model, chains, _SETTLING_SWEEPS, 10**6 + is_up)
        ends.append(boltzmann.run_chains(model, chains, n_sweeps, 10**7 + is_up))
    rates = rows.mean(axis=0)
    centred = (rows - rates).astype(np.float32)
    seen = centred.T @ centred / len(rows)
    variance = (centred**2).T @ centred**2 / len(rows) - seen**2 + 1 / len(rows)  # no error is below one observation
    pairs = np.triu_indices(len(model), 1)
    below, above = ((end - np.outer(end.diagonal(), end.diagonal()) - seen)[pairs] for end in ends)
    errors = np.sqrt(variance[pairs] / len(rows))
    gaps = (below + above) / 2 / errors
    return Verdict(
        spikes_from_below=ends[0].trace(),
        spikes_from_above=ends[1].trace(),
        worst_rate=np.abs(np.mean(ends, axis=0).diagonal() / rates - 1).max(),
        mismatch=np.sqrt(np.mean(gaps**2)),
        without_noise=np.sqrt(max(np.mean(below * above / errors**2), 0)),
        within_two=np.mean(np.abs(gaps) < 2),
    )


def cells(which: slice) -> np.ndarray:
    return np.ascontiguousarray(jr.datasets.retina().reshape(-1, 160)[:, which])


def retina() -> None:
    print("| Cells | Steps | Its `mismatch` | Spikes a bin: data | From all down | From all up | Worst rate |", end="")
    print(" Mismatch | Without noise | Within 2 errors |")
    for which in slice(0, 40), slice(120, 160), slice(0, 100), slice(60, 160):
        rows = cells(which)
        fit = jr.fit_ising(rows)
        found = judge(rows, boltzmann.in_log_odds(fit.couplings, fit.fields), n_sweeps=4000)
        print(
            f"| {which.start + 1} to {which.stop} | {fit.n_iterations}{'' if fit.converged else ', not converged'} |"
            f" {fit.mismatch:.2f} | {rows.sum() / len(rows):.3f} | {found.spikes_from_below:.3f} |"
            f" {found.spikes_from_above:.3f} | {found.worst_rate:.1%} | {found.mismatch:.2f} |"
            f" {found.without_noise:.2f} | {found.within_two:.1%} |",
            flush=True,
        )


def exact() -> None:
    """The chains' fit against the exact one. Sampling error alone puts a fit (parameters / 2 rows) from the truth."""
    rng = np.random.default_rng(7)
    cases = {
        "retina, cells 1 to 20": cells(slice(20)),
        "the same, one repeat": cells(slice(20))[953:1906],
        "planted, 20,000 rows": plain.gibbs(inputs.symmetric_couplings(20), 20_000),
        "two camps, 900 rows": (rng.random((900, 1)) < 0.4) == (rng.random((900, 20)) < np.repeat([0.9, 0.15], 10)),
    }
    print("| Data | Divergence over that of sampling | Entropy: exact fit | Chains' model | As reported |")
    for name, rows in cases.items():
        best, fit = jr.fit_ising(rows), jr.fit_ising(rows, "chains")
        p, q = (ising_probabilities(model.couplings, model.fields) for model in (best, fit))
        share = entropy(p, q) * 2 * len(rows) / (20 * 21 / 2)
        reported = f"{fit.entropy:.3f} ± {fit.entropy_error:.3f}{'' if fit.converged else ', not converged'}"
        print(f"| {name} | {share:.2f} | {best.entropy:.3f} | {entropy(q):.3f} | {reported} |", flush=True)


def _cpu_seconds(work: Callable[[], np.ndarray]) -> tuple[float, np.ndarray]:
    start = time.process_time()
    model = work()
    return time.process_time() - start, model


def default_fit(rows: np.ndarray) -> np.ndarray:
    fit = jr.fit_ising(rows)
    return boltzmann.in_log_odds(fit.couplings, fit.fields)


def rivals() -> None:
    """What the others reach with the `SETTINGS`, all after a first call."""
    print("| Cells | Fit | CPU time over jaxrel's | Worst rate | Mismatch without noise |")
    for n_cells, others in SETTINGS.items():
        rows = cells(slice(n_cells))
        jr.fit_ising(rows, max_iterations=1)
        for other in others:
            other(rows, rate=0.1, n_steps=1, n_chains=8)
        times = []
        for fit, settings in ({default_fit: {}} | others).items():
            seconds, model = _cpu_seconds(partial(fit, rows, **settings))
            times.append(seconds)
            found = judge(rows, model, n_sweeps=1000)
            print(
                f"| {n_cells} | {fit.__name__} | {seconds / times[0]:.1f} | {found.worst_rate:.1%} |"
                f" {found.without_noise:.2f} |",
                flush=True,
            )


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "the data are separable|.*never changed|the fit has not converged after 1 ")
    for part in sys.argv[1:] or ["retina", "exact"]:
        {"retina": retina, "exact": exact, "rivals": rivals}[part]()
