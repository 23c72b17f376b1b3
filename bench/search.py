"""How close the searches get, how chains mix, and the memory of a huge ensemble: `python -m bench.search`."""

import resource
import time

import numpy as np

import jaxrel as jr


def large_searches() -> None:
    """With an eighth of the default chains, which can only do worse."""
    for size in 10**4, 10**5:
        for mu in -0.9, -0.5, -0.15, 0, 0.3, 1, 5:
            found = jr.maximize_relevance(size, mu, n_chains=8)
            gap = jr.frontier(size, mu).objective - found.objective
            print(f"M = {size:,}, mu = {mu}: gap {gap:.4f}, {found.n_steps:,} steps, converged {found.converged}")


def mixing(size: int, mu: float, temperature: float, **options: int) -> None:
    found = jr.maximize_relevance(size, mu, temperature=temperature, **options)
    print(
        f"M = {size:,}, mu = {mu}, T = {temperature}: {found.n_steps:,} steps at {found.n_temperatures} temperatures,"
        f" R-hat {found.r_hat:.3f}, ESS {found.ess_bulk:,.0f} and {found.ess_tail:,.0f}, converged {found.converged}"
    )


def main() -> None:
    start = time.perf_counter()
    jr.maximize_relevance(1000, 1, method="ascent", n_chains=100_000)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"100,000 ascents of H[K]: {time.perf_counter() - start:.0f} s, peak memory {peak:.2f} GiB")

    rng = np.random.default_rng(1)
    for low, high in ((0.5, 5), (-1, 0.5)):
        sizes = np.append(rng.integers(2, 1000, 45), [1000] * 15)
        gaps = [
            jr.frontier(size, mu).objective - jr.maximize_relevance(size, mu, seed=seed).objective
            for seed, (size, mu) in enumerate(zip(sizes, rng.uniform(low, high, len(sizes)), strict=True))
        ]
        exact = np.sum(np.array(gaps) < 1e-9)
        print(f"H[K], mu from {low} to {high}: exact in {exact} of {len(gaps)} searches, worst gap {max(gaps):.1e}")

    large_searches()
    mixing(10_000, 1, 0.003)
    mixing(200, 0, 0.001, n_steps=80_000)
    mixing(200, 0, 0.001)


if __name__ == "__main__":
    main()
