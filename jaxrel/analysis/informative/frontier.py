"""The frontier of most informative samples, and its bounds."""

from functools import cache, partial
from typing import Any

import jax
import numpy as np

from jaxrel import kernels
from jaxrel.analysis.engine.statistics import NAMED, evaluate
from jaxrel.analysis.inputs.counts import Batch, as_batch
from jaxrel.analysis.inputs.options import check_sample_size
from jaxrel.kernels.informative.bounds import PoissonBound
from jaxrel.kernels.numerics.sizes import bucket
from jaxrel.records.informative import Curve, Frontier, PoissonCurve, RelevanceBounds
from jaxrel.records.spectrum import Spectrum
from jaxrel.runtime import chunks
from jaxrel.runtime.device import program

MAX_FRONTIER_SIZE = 10**9
MAX_EXACT_SIZE = 2**13
MAX_MU = 100
DEFAULT_MU = tuple(np.round(np.append(-1 + np.geomspace(0.01, 1, 21)[:-1], np.geomspace(1, 11, 26) - 1), 4).tolist())
_RUNGS = 1024, 3072  # single counts, then runs of them
_MOST_MULTIPLICITIES = 256  # of a class, tried at once; only the few smallest counts can have more
_MOST_POINTS = 256  # of the nested searches for `greatest_relevance`, tried at once
_BUSY_TERMS = 2**20  # terms of a sum that take a GPU longer than its launch does


def check_mu(mu: Any) -> np.ndarray:
    """One weight of the resolution, or an array of them."""
    array = np.asarray(mu)
    if array.dtype.kind not in "iuf" or not array.size or not np.all(np.abs(array) <= MAX_MU):
        raise ValueError(f"mu must be a number from {-MAX_MU} to {MAX_MU}, or an array of them, not {mu!r:.60}")
    return array.astype(float)


@cache
def _over_mu(kernel: Any, *static: int) -> Any:
    return program(jax.vmap(lambda size, mu: kernel(size, mu, *static), (None, 0)))


def _for_each(kernel: Any, size: int, mu: np.ndarray, item_bytes: int, *static: int) -> Any:
    return chunks.map_rows(partial(_over_mu(kernel, *static), size), mu.ravel(), item_bytes, "values of mu")


def _exact(size: int, mu: np.ndarray) -> Spectrum:
    capacity = bucket(size, 128, per_octave=1 if size <= 1024 else 2)
    # The table of choices and a copy. On a CPU, more than a few small tables at once only fill the cache.
    table_bytes = min(64 * capacity**2, max(2**23, 4 * capacity**2))
    width = chunks.width(_MOST_MULTIPLICITIES, 16 * capacity * mu.size)
    item_bytes = table_bytes + 16 * capacity * (width - 1)
    spectra: Spectrum = _for_each(kernels.exact_frontier, size, mu, item_bytes, capacity, width)
    return spectra


def _near(size: int, mu: np.ndarray) -> tuple[Spectrum, np.ndarray]:
    n_counts = bucket(kernels.max_classes(size) + 2, 256)
    return _for_each(kernels.near_frontier, size, mu, max(2**20, 256 * n_counts), n_counts)


def _points(spectra: Spectrum, mu: np.ndarray) -> tuple[Batch, Any, Any]:
    batch = as_batch(Spectrum(*(field.reshape(*mu.shape, -1) for field in spectra)), "exact_frontier")
    resolution, relevance = (batch.unflatten(evaluate(batch, NAMED[name])) for name in ("resolution", "relevance"))
    return batch, resolution, relevance


def frontier(sample_size: int, mu: Any = DEFAULT_MU) -> Frontier:
    """The sample of this size with the greatest H[K] + mu H[s], for one mu or an array of them.

    Up to M = 8,192 it is the exact optimum. From there to 1e9 it is a real sample, certified to be within `gap` of it.

    >>> frontier(1000, 1).spectrum.multiplicity[:6].tolist()  # Zipf's law: m_k falls as 1 / k^2
    [240, 60, 27, 15, 10, 7]
    """
    size, mu = check_sample_size(sample_size, MAX_FRONTIER_SIZE), check_mu(mu)
    spectra, bound = (_exact(size, mu), None) if size <= MAX_EXACT_SIZE else _near(size, mu)
    batch, resolution, relevance = _points(spectra, mu)
    objective = relevance + mu * resolution
    gap = 0 * np.abs(objective) if bound is None else np.maximum(batch.unflatten(bound) - objective, 0)
    return Frontier(
        size, mu[()], resolution, relevance, objective, Spectrum(*map(batch.unflatten, batch.spectrum)), gap
    )


def _papers_bounds(size: jax.Array, mu: jax.Array) -> tuple[Any, ...]:
    rungs = kernels.ladder(size, *_RUNGS)
    poisson = (bound(size, mu, rungs) for bound in (kernels.poisson_bound, kernels.approximate_bound))
    return rungs, kernels.upper_bound(size, mu, rungs), *poisson


def relevance_bounds(sample_size: int, mu: Any = DEFAULT_MU) -> RelevanceBounds:
    """Upper and lower curves for the greatest H[K] at each resolution, with a point for each mu from -1 up.

    >>> bounds = relevance_bounds(1000, mu=1)
    >>> print(f"{bounds.lower.objective:.4f} {bounds.dual.objective:.4f} {bounds.upper.objective:.4f}")
    8.0778 8.2152 8.9207
    """
    size, mu = check_sample_size(sample_size, MAX_FRONTIER_SIZE), check_mu(mu)
    if mu.min() < -1:
        raise ValueError(f"the bounds need mu of -1 or more, not {mu.min()}; below that the best sample has one state")
    rungs, *found = _for_each(_papers_bounds, size, mu, 2**22)
    upper, lower, approximation = jax.tree.map(lambda x: x.reshape(mu.shape + x.shape[1:])[()], found)
    used = rungs.width[0] > 0

    def poisson(x: PoissonBound) -> PoissonCurve:
        mean = x.multiplicity[..., used] * rungs.width[0, used]
        spectrum = Spectrum(np.broadcast_to(rungs.frequency[0, used], mean.shape), mean)
        point = size, mu[()], x.resolution, x.relevance, x.relevance + mu * x.resolution
        return PoissonCurve(*point, x.n_states, x.n_classes, x.size_variance, spectrum, x.largest_count[..., used])

    spectra, bound = _near(size, mu)
    batch, resolution, _ = _points(spectra, mu)
    bound = batch.unflatten(bound)
    return RelevanceBounds(
        Curve(size, mu[()], upper[0], np.minimum(*upper), upper[1] + mu * upper[0]),
        Curve(size, mu[()], resolution, bound - mu * resolution, bound),
        poisson(lower),
        poisson(approximation),
    )


def _scale(
    sizes: jax.Array, resolutions: jax.Array, n_rungs: tuple[int, int], depth: int
) -> tuple[jax.Array, jax.Array]:
    def of_one(size: jax.Array, resolution: jax.Array) -> tuple[jax.Array, jax.Array]:
        rungs = kernels.ladder((2 * size) ** 0.5 // 1 + 2, *n_rungs)
        greatest = kernels.greatest_relevance(size, resolution, rungs, depth)
        return greatest, kernels.uniform_relevance(size, resolution, depth)

    return jax.vmap(of_one)(sizes, resolutions)


_scale_program = program(_scale, "n_rungs", "depth")


def relevance_scale(sample_size: np.ndarray, resolution: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each sample: a bound on H[K] at its size and resolution, and the H[K] of uniform draws that match both."""
    n_counts = bucket(kernels.max_classes(int(sample_size.max())) + 3, 256)
    n_rungs = (n_counts, 0) if n_counts <= sum(_RUNGS) else _RUNGS
    # Looking ahead multiplies the work, so it pays only while the samples alone leave the device idle.
    n_terms = len(sample_size) * sum(n_rungs)
    n_points = chunks.width(min(_MOST_POINTS, max(_BUSY_TERMS // n_terms, 1)), 16 * n_terms)
    depth = max((n_points.bit_length() - 1) // 2, 1)  # two nested searches try under 4^depth points
    sample_bytes = max(2**20, 16 * sum(n_rungs) * 4**depth)
    rows = sample_size.astype(float), resolution
    scale: tuple[np.ndarray, np.ndarray] = chunks.map_rows(
        lambda chunk: _scale_program(*chunk, n_rungs, depth), rows, sample_bytes, "samples"
    )
    return scale
