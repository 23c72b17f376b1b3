"""The expected H[s] and H[K] less their means over simulated samples: `python -m bench.expected`."""

import jax
import numpy as np

import jaxrel as jr
from jaxrel import kernels
from tests.oracles.expected import simulated_entropies

N_STATES = 1000
N_SAMPLES = {10: 10_000, 100: 10_000, 10**4: 4000, 10**6: 1000}  # by sample size
POPULATIONS = {
    "Zipf 1": jr.populations.zipf(1.0, N_STATES),
    "Zipf 2": jr.populations.zipf(2.0, N_STATES),
    "geometric 0.9": 0.9 ** np.arange(N_STATES),
    "1,000 equal states": np.ones(N_STATES),
    "10 equal states": np.arange(N_STATES) < 10,
    "2 equal states": np.arange(N_STATES) < 2,
}


def expected(weights: np.ndarray, sample_size: int) -> np.ndarray:
    """H[s] and H[K] of each row."""
    both = kernels.expected_resolution, kernels.expected_relevance
    return np.array(jax.jit(jax.vmap(lambda p: [kernel(p, sample_size) for kernel in both]))(weights)).T


def main() -> None:
    weights = np.array([p / p.sum() for p in POPULATIONS.values()])
    cells: dict[str, list[str]] = {name: [] for name in POPULATIONS}
    for sample_size, n_samples in N_SAMPLES.items():
        with jax.enable_x64(True):
            values = expected(weights, sample_size)
        rounding = np.abs(expected(weights.astype(np.float32), sample_size) - values).max()
        z_scores = []
        for name, p, value in zip(POPULATIONS, weights, values, strict=True):
            samples = simulated_entropies(p, sample_size, n_samples)
            error = value - samples.mean(axis=0)
            noise = samples.std(axis=0, ddof=1) / np.sqrt(n_samples)
            z_scores.append(abs(error[0] / noise[0]))
            cells[name].append(f"{error[1]:+.4f} ± {noise[1]:.4f}")
        print(f"M = {sample_size:,}: H[s] within {max(z_scores):.1f} standard errors; float32 within {rounding:.0e}")
    for row in [
        ["Error of H[K]", *(f"M = {size:,}" for size in N_SAMPLES)],
        *([name, *x] for name, x in cells.items()),
    ]:
        print(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    main()
