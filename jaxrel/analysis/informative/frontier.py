"""The frontier of most informative samples, and its bounds."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import jax
import numpy as np
from numpy.typing import ArrayLike

from jaxrel import kernels
from jaxrel.analysis.engine.statistics import NAMED, evaluate
from jaxrel.analysis.inputs.batch import Batch
from jaxrel.analysis.inputs.containers import unmasked
from jaxrel.analysis.inputs.counts import as_batch
from jaxrel.analysis.inputs.options import check_sample_size, nats_per_unit
from jaxrel.kernels.informative.bounds import PoissonBound
from jaxrel.kernels.informative.frontier import Ladder
from jaxrel.kernels.numerics.sizes import bucket
from jaxrel.records.informative import Curve, Frontier, PoissonCurve, RelevanceBounds
from jaxrel.records.spectrum import Spectrum
from jaxrel.records.types import Base, PerSample
from jaxrel.runtime import chunks
from jaxrel.runtime.device import program

MAX_FRONTIER_SIZE = 10**9
MAX_EXACT_SIZE = 2**13  # the knapsack's table has M^2 entries
MAX_MU = 100
DEFAULT_MU = tuple(np.round(np.append(-1 + np.geomspace(0.01, 1, 21)[:-1], np.geomspace(1, 11, 26) - 1), 4).tolist())
_LOOSE_BOUND_SIZE = 512  # up to here the dual bound can be 0.01 or more above the optimum
_RUNGS = 1024, 3072  # a sum over counts takes the first ones singly, and the rest in runs
_MOST_MULTIPLICITIES = 256  # of a class, tried at once; only the few smallest counts can have more
_MOST_POINTS = 256  # of the nested searches for `greatest_relevance`, tried at once
_BUSY_TERMS = 2**20  # terms of a sum that take a GPU longer than its launch does

Result = TypeVar("Result")


def check_mu(mu: ArrayLike) -> np.ndarray:
    """One weight of the resolution, or an array of them."""
    array = unmasked(mu, "mu")
    if array.dtype.kind not in "iuf" or not array.size or not np.all(np.abs(array) <= MAX_MU):
        raise ValueError(f"mu must be a number from {-MAX_MU} to {MAX_MU}, or an array of them, not {mu!r:.60}")
    return array.astype(float)


def _over_mu(kernel: Callable[..., Result], static: tuple[int, ...], size: jax.Array, mu: jax.Array) -> Result:
    return jax.vmap(lambda mu: kernel(size, mu, *static))(mu)


_over_mu_program = program(_over_mu, "kernel", "static")


def _for_each_mu(
    kernel: Callable[..., Result], size: int, mu: np.ndarray, *static: int, item_bytes: int, progress: bool | None
) -> Result:
    """`kernel(size, mu, *static)` as NumPy arrays, whose leading axes are those of mu."""
    compute = partial(_over_mu_program, kernel, static, size)
    rows = chunks.map_rows(compute, mu.ravel(), item_bytes, "values of mu", progress)
    return jax.tree.map(lambda x: x.reshape(mu.shape + x.shape[1:])[()], rows)


def _exact(size: int, mu: np.ndarray, progress: bool | None) -> Spectrum:
    capacity = bucket(size, 128, per_octave=1 if size <= 1024 else 2)
    # The table of choices and a copy. On a CPU, more than a few small tables at once only fill the cache.
    table_bytes = min(64 * capacity**2, max(2**23, 4 * capacity**2))
    width = chunks.width(_MOST_MULTIPLICITIES, 16 * capacity * mu.size)
    item_bytes = table_bytes + 16 * capacity * (width - 1)
    return _for_each_mu(kernels.exact_frontier, size, mu, capacity, width, item_bytes=item_bytes, progress=progress)


def _near(size: int, mu: np.ndarray, progress: bool | None) -> tuple[Spectrum, ArrayLike]:
    n_counts = bucket(kernels.max_classes(size) + 2, 256)
    item_bytes = max(2**20, 256 * n_counts)
    return _for_each_mu(kernels.near_frontier, size, mu, n_counts, item_bytes=item_bytes, progress=progress)


def _measured(batch: Batch, statistic: str) -> PerSample:
    return batch.unflatten(evaluate(batch, NAMED[statistic]))


def frontier(
    sample_size: int, mu: ArrayLike = DEFAULT_MU, *, base: Base = None, progress: bool | None = None
) -> Frontier:
    """The sample of this size with the greatest H[K] + mu H[s], for one mu or an array of them.

    Up to M = 8,192 it is the exact optimum. From there to 1e9 it is a real sample, certified to be within `gap` of it.
    `base` is the unit of the `resolution`, `relevance`, `objective` and `gap` that are returned with its `spectrum`.

    >>> frontier(1000, 1).spectrum.multiplicity[:6].tolist()  # Zipf's law: m_k falls as 1 / k^2
    [240, 60, 27, 15, 10, 7]
    """
    size = check_sample_size(sample_size, MAX_FRONTIER_SIZE)
    mu = check_mu(mu)
    unit = nats_per_unit(base, np.array(size))
    spectra, bound = (_exact(size, mu, progress), None) if size <= MAX_EXACT_SIZE else _near(size, mu, progress)
    batch = as_batch(spectra, "exact_frontier")
    resolution = _measured(batch, "resolution")
    relevance = _measured(batch, "relevance")
    objective = relevance + mu * resolution
    gap = np.zeros_like(objective) if bound is None else np.maximum(bound - objective, 0)
    return Frontier(
        sample_size=size,
        mu=mu[()],
        resolution=resolution / unit,
        relevance=relevance / unit,
        objective=objective / unit,
        spectrum=Spectrum(*map(batch.unflatten, batch.spectrum)),
        gap=gap / unit,
        base=base,
    )


def objective_ceiling(size: int, mu: float) -> float:
    """A value of H[K] + mu H[s] that no sample of this size exceeds, and that the best one all but reaches."""
    if size <= _LOOSE_BOUND_SIZE:
        return float(frontier(size, mu).objective)
    return np.asarray(_near(size, np.array(mu), progress=False)[1]).item()


def _papers_bounds(
    size: jax.Array, mu: jax.Array
) -> tuple[Ladder, tuple[jax.Array, jax.Array], PoissonBound, PoissonBound]:
    rungs = kernels.ladder(size, *_RUNGS)
    upper = kernels.upper_bound(size, mu, rungs)
    return rungs, upper, kernels.poisson_bound(size, mu, rungs), kernels.approximate_bound(size, mu, rungs)


def relevance_bounds(
    sample_size: int, mu: ArrayLike = DEFAULT_MU, *, base: Base = None, progress: bool | None = None
) -> RelevanceBounds:
    """Upper and lower curves for the greatest H[K] at each resolution, with a point for each mu from -1 up.

    `base` is the unit of every curve's `resolution`, `relevance` and `objective`.

    >>> bounds = relevance_bounds(1000, mu=1)
    >>> print(f"{bounds.lower.objective:.4f} {bounds.dual.objective:.4f} {bounds.upper.objective:.4f}")
    8.0778 8.2152 8.9207
    """
    size = check_sample_size(sample_size, MAX_FRONTIER_SIZE)
    mu = check_mu(mu)
    unit = nats_per_unit(base, np.array(size))
    if mu.min() < -1:
        raise ValueError(f"the bounds need mu of -1 or more, not {mu.min()}; below that the best sample has one state")
    rungs, upper, lower, approximation = _for_each_mu(_papers_bounds, size, mu, item_bytes=2**22, progress=progress)
    frequency, width = (np.asarray(field)[(0,) * mu.ndim] for field in rungs)
    used = width > 0

    def curve(resolution: ArrayLike, relevance: ArrayLike, objective: ArrayLike) -> Curve:
        return Curve(size, mu[()], resolution / unit, relevance / unit, objective / unit, base=base)

    def poisson_curve(bound: PoissonBound) -> PoissonCurve:
        mean = bound.multiplicity[..., used] * width[used]
        return PoissonCurve(
            **vars(curve(bound.resolution, bound.relevance, bound.relevance + mu * bound.resolution)),
            n_states=bound.n_states,
            n_classes=bound.n_classes,
            size_variance=bound.size_variance,
            spectrum=Spectrum(np.broadcast_to(frequency[used], mean.shape), mean),
            largest_count_cdf=bound.largest_count[..., used],
        )

    resolution, relevance = upper
    spectra, dual_objective = _near(size, mu, progress)
    dual_resolution = _measured(as_batch(spectra, "near_frontier"), "resolution")
    return RelevanceBounds(
        upper=curve(resolution, np.minimum(relevance, resolution), relevance + mu * resolution),
        dual=curve(dual_resolution, dual_objective - mu * dual_resolution, dual_objective),
        lower=poisson_curve(lower),
        approximation=poisson_curve(approximation),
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
    return chunks.map_rows(lambda chunk: _scale_program(*chunk, n_rungs, depth), rows, sample_bytes, "samples")
