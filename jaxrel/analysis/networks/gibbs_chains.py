"""Gibbs chains of the maximum-entropy model, and how long they take to forget their start."""

from itertools import accumulate, pairwise

import jax
import numpy as np
from jax import lax

from jaxrel.analysis.inputs.options import host_generator
from jaxrel.kernels.networks.equilibrium import IsingModel, ising_step
from jaxrel.runtime.chunks import width
from jaxrel.runtime.data_passes import n_parts, parallel_map, to_device
from jaxrel.runtime.device import program

MAX_SPACING = 512
N_CHAINS = 2048
GROUP = 256  # on a CPU so many chains run as one vector, which stays in the cache
_UNITS_AT_ONCE = 16  # their updates are written out, so more would take long to compile
# Chains remember if a correlation is this many standard errors: for the largest of many units', and for their sum's.
_UNIT_ERRORS, _SUM_ERRORS = 5, 3
_MEAN_ERRORS = 6  # a mean that is further off belongs to another mode
_LEAST_VARIANCE = 0.1  # so that a unit that is almost never up does not count by one coincidence


def sweep_width() -> int:
    """The `units_at_once` of a sweep on this device."""
    return width(_UNITS_AT_ONCE, item_bytes=16 * N_CHAINS)


def _sweeps(
    key: jax.Array,
    first_chain: int,
    sweeps: tuple[int, int],
    model: IsingModel,
    rows: jax.Array,
    mirror_share: float,
    units_at_once: int,
) -> jax.Array:
    """`rows` after the sweeps whose numbers run from the first of `sweeps` to just before the second."""

    def sweep(index: jax.Array, spins: jax.Array) -> jax.Array:
        return ising_step(jax.random.fold_in(key, index), model, spins, first_chain, units_at_once, mirror_share)

    return lax.fori_loop(*sweeps, sweep, rows.T.astype(model.fields.dtype)).astype(rows.dtype).T


_sweeps_program = program(_sweeps, "units_at_once")


def remembers(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether, across the chains, a unit or the sum of all is correlated with its earlier self beyond chance.

    Turning every spin over would hide that, so the products of neighbours and the size of the sum are tested too.
    """
    pair = [np.c_[x, x[:, 1:] * x[:, :-1], x.sum(axis=1), np.abs(x.sum(axis=1))] for x in (before, after)]
    x, y = (x - x.mean(axis=0) for x in pair)
    variance = np.maximum(np.sqrt((x**2).mean(axis=0) * (y**2).mean(axis=0)), _LEAST_VARIANCE)
    errors = (x * y).mean(axis=0) / variance * np.sqrt(len(x))
    return bool(errors.max() > _UNIT_ERRORS or errors[-2:].max() > _SUM_ERRORS)


class GibbsChains:
    """Chains that start from rows of `start`, and then flip single spins only. Use them inside `scope`."""

    def __init__(self, key: jax.Array, model: IsingModel, start: np.ndarray | None = None) -> None:
        rng = host_generator(key)
        self.mirror_share = float(start is None)
        if start is None:  # from all down to all up, so that a chain which is trapped shows
            start = np.where(rng.random((N_CHAINS, len(model.fields))) < np.linspace(0, 1, N_CHAINS)[:, None], 1, -1)
        self.rows = start[rng.choice(len(start), N_CHAINS, replace=len(start) < N_CHAINS)].astype(np.int8)
        self.key = key
        self.model = to_device(model)
        self.n_sweeps = 0

    def advance(self, *spacings: int) -> np.ndarray:
        """Every chain's row after each of these numbers of sweeps in turn, as [spacing, chain, unit]."""
        how = self.mirror_share, sweep_width()

        def run(first_chain: int, group: jax.Array) -> list[jax.Array]:
            groups = [group]
            for sweeps in pairwise(accumulate(spacings, initial=self.n_sweeps)):
                groups.append(_sweeps_program(self.key, first_chain, sweeps, self.model, groups[-1], *how))
            return groups[1:]

        parts = np.split(self.rows, n_parts(N_CHAINS // GROUP))
        drawn = np.concatenate(jax.device_get(parallel_map(run, range(0, N_CHAINS, len(parts[0])), parts)), axis=1)
        self.rows = drawn[-1]
        self.n_sweeps += sum(spacings)
        return drawn

    def have_means(self, means: np.ndarray) -> bool:
        """Whether the chains' spins now have these means, within chance."""
        errors = np.sqrt(np.maximum(1 - means**2, _LEAST_VARIANCE) / N_CHAINS)
        return bool((np.abs(self.rows.mean(axis=0) - means) < _MEAN_ERRORS * errors).all())

    def forgetful_spacing(self, longest: int) -> int | None:
        """How many sweeps the chains take to forget their state; None if they remember it after the `longest`."""
        self.advance(10)
        for spacing in (1 << power for power in range(longest.bit_length())):
            if not remembers(self.rows, *self.advance(spacing)):
                return 2 * spacing  # which squares a correlation that was too small to see
        return None
