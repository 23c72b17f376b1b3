"""What the chains maximise, and what they give back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxrel import kernels
from jaxrel.analysis.engine.statistics import Recipe, Settings, SpectrumContext, recipes_of
from jaxrel.kernels.informative.moves import Edit, edited, frequency_gain
from jaxrel.kernels.partitions import small
from jaxrel.records.spectrum import AnyArray, Spectrum
from jaxrel.runtime.device import program, scope


class Outcome(NamedTuple):
    """A row for each chain. Checkpoints hold the fields in this order."""

    ends: Spectrum
    bests: Spectrum
    n_moves: np.ndarray
    trace: np.ndarray | None
    draws: np.ndarray | None = None
    """What was observed at each pause, as `(chains, pauses, statistics)`."""


class Point(NamedTuple):
    """A place in the plane of resolution and relevance."""

    objective: AnyArray
    resolution: AnyArray
    relevance: AnyArray


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Objective:
    """Relevance + mu * resolution, or the user's own function, on ascending spectra of one sample size."""

    sample_size: int
    mu: float
    prior: float
    partition: str = field(metadata={"static": True})
    tables: small.Tables | None
    """For Q* of small samples."""
    own: Recipe | None = field(default=None, metadata={"static": True})

    @property
    def is_additive(self) -> bool:
        """Whether it is H[K] + mu H[s], which is a sum over the classes."""
        return self.partition == "frequency" and self.own is None

    def point(self, spectrum: Spectrum) -> Point:
        """The resolution is the plug-in H[s], and the relevance is H[K], or equation 16 on the exact Q*."""
        if self.partition == "frequency":
            relevance = kernels.relevance(spectrum)
        elif self.tables is not None and len(spectrum.frequency) <= small.MAX_SLOTS:
            relevance = small.small_optimal_relevance(spectrum, self.tables)
        else:
            relevance = kernels.optimal_partition(spectrum, self.prior).relevance
        resolution = kernels.resolution(spectrum)
        if self.own is None:
            return Point(relevance + self.mu * resolution, resolution, relevance)
        wide = Spectrum(*(field.astype(int) for field in spectrum))
        value = self.own.compute(SpectrumContext(wide, Settings(), level=0, at_once=1)).astype(float)
        return Point(jnp.where(jnp.isfinite(value), value, -jnp.inf), resolution, relevance)

    def __call__(self, spectrum: Spectrum) -> jax.Array:
        return self.point(spectrum).objective

    def after(self, state: kernels.ChainState, edit: Edit) -> jax.Array:
        """The objective after a move. For H[K], only the classes that it touches need a look."""
        if self.is_additive:
            return state.objective + frequency_gain(edit, self.sample_size, self.mu)
        return self(edited(state.spectrum, edit))

    def move_bytes(self, n_slots: int) -> int:
        """The memory that it takes to score one move."""
        return 128 * n_slots if self.is_additive else 2048 * n_slots


_tables = program(small.small_tables)


def objective_of(
    sample_size: int, mu: float, prior: float, partition: str, own: Callable[[Spectrum], jax.Array] | None = None
) -> Objective:
    """The objective for samples of this size."""
    is_small = partition == "optimal" and sample_size <= small.MAX_SAMPLE_SIZE
    recipe = None if own is None else recipes_of({"objective": own})["objective"]
    with scope():
        return Objective(sample_size, mu, prior, partition, _tables(sample_size, prior) if is_small else None, recipe)
