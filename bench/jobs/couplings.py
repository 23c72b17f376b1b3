"""Which couplings are real."""

from functools import partial

import numpy as np

import jaxrel as jr
from bench import peers, plain
from bench.job import Ways, job

_N_SURROGATES = 1000


def _recording(n_units: int, n_steps: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    return plain.run_network(rng.choice([-0.2, 0, 0.2], (n_units, n_units), p=[0.05, 0.9, 0.05]), n_steps + 1)


def _against_shifts(spins: np.ndarray) -> np.ndarray:
    """One fit, then every shift of every source by Fourier transforms. It spares itself the fit without each source."""
    from scipy import fft

    couplings = peers.logistic_regressions(spins)
    sources = spins[:-1] - spins[:-1].mean(axis=0)
    means = np.tanh(spins[:-1] @ couplings.T)
    observed = couplings * ((1 - means**2).T @ sources**2)
    shifts = np.random.default_rng(0).integers(1, len(sources), _N_SURROGATES)
    waves = fft.rfft(sources.T, workers=-1).conj()
    residuals = fft.rfft((spins[1:] - means).T, workers=-1)
    null = np.array([fft.irfft(row * waves, len(sources), workers=-1)[:, shifts] for row in residuals])
    return (1 + np.sum(np.abs(null) >= np.abs(observed)[..., None], axis=2)) / (1 + _N_SURROGATES)


def _cross_validated_lasso(spins: np.ndarray) -> np.ndarray:
    """As many penalties as jaxrel tries, on one held-out fifth."""
    from sklearn.linear_model import LogisticRegressionCV

    steps = np.arange(len(spins) - 1)
    split = [(steps[steps % 5 > 0], steps[::5])]
    strengths = 1 / (np.geomspace(0.5, 8, 7) * np.sqrt(len(steps)) / 2)
    model = LogisticRegressionCV(
        Cs=strengths, l1_ratios=(1,), cv=split, solver="liblinear", scoring="neg_log_loss", use_legacy_attributes=False
    )
    return np.array([model.fit(spins[:-1].astype(float), target).coef_[0] / 2 for target in spins[1:].T])


@job("`coupling_significance`, 40 units, 1,000 surrogates; steps", 2000, 10**5)
def significance(size: int) -> Ways:
    spins = _recording(40, size)
    return partial(jr.coupling_significance, spins), {"scikit-learn and SciPy": partial(_against_shifts, spins)}


@job("`fit_kinetic_ising`, L1 penalty chosen, 30 units; steps", 2000, 2 * 10**4)
def sparse(size: int) -> Ways:
    spins = _recording(30, size)
    return partial(jr.fit_kinetic_ising, spins, l1="auto"), {"scikit-learn": partial(_cross_validated_lasso, spins)}
