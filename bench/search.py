"""How close the searches get, and the memory of a huge ensemble: `python -m bench.search`."""

import resource
import time

import numpy as np

import jaxrel as jr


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


if __name__ == "__main__":
    main()
