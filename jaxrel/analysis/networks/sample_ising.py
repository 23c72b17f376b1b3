"""Drawing from the pairwise maximum-entropy model."""

import warnings
from itertools import accumulate, pairwise

import jax
import numpy as np
from jax import lax
from numpy.typing import ArrayLike

from jaxrel.analysis.inputs.options import Seed, check_size, host_generator, key_of, whole_number
from jaxrel.analysis.inputs.spins import MAX_SPINS, Tables, as_model, as_spins, check_names
from jaxrel.analysis.networks.equilibrium import choose_method
from jaxrel.kernels.networks.equilibrium import draw_ising, ising_sweep
from jaxrel.kernels.numerics.sizes import bucket
from jaxrel.records.equilibrium import IsingFit
from jaxrel.records.networks import KineticIsingFit
from jaxrel.runtime.chunks import width
from jaxrel.runtime.data_passes import n_parts, parallel_map, to_device
from jaxrel.runtime.device import program, scope
from jaxrel.runtime.progress import progress_bar

MAX_SPACING = 512
_N_CHAINS, _N_GROUPS = 2048, 8  # a group of chains runs as one vector, and the groups share the cores
_ROWS_AT_ONCE = 16  # of each chain, between which the host neither waits nor fetches
_UNITS_AT_ONCE = 16  # their updates are written out, so more would take long to compile
# Chains remember if a correlation is this many standard errors: for the largest of many units', and for their sum's.
_UNIT_ERRORS, _SUM_ERRORS = 5, 3
_LEAST_VARIANCE = 0.1  # so that a unit that is almost never up does not count by one coincidence


def _sweeps(
    key: jax.Array,
    first_chain: int,
    sweeps: tuple[int, int],
    model: tuple[jax.Array, jax.Array],
    rows: jax.Array,
    units_at_once: int,
) -> jax.Array:
    """`rows` after the sweeps whose numbers run from the first of `sweeps` to just before the second."""
    couplings, fields = model

    def sweep(index: jax.Array, spins: jax.Array) -> jax.Array:
        return ising_sweep(jax.random.fold_in(key, index), couplings, fields, spins, first_chain, units_at_once)

    return lax.fori_loop(*sweeps, sweep, rows.T.astype(fields.dtype)).astype(rows.dtype).T


_sweeps_program = program(_sweeps, "units_at_once")
_draw = program(draw_ising, "sample_size")


def _remembers(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether, across the chains, a unit or the sum of all is correlated with its earlier self beyond chance."""
    pair = [np.c_[x, x.sum(axis=1)] for x in (before, after)]
    x, y = (x - x.mean(axis=0) for x in pair)
    variance = np.maximum(np.sqrt((x**2).mean(axis=0) * (y**2).mean(axis=0)), _LEAST_VARIANCE)
    errors = (x * y).mean(axis=0) / variance * np.sqrt(len(x))
    return bool(errors.max() > _UNIT_ERRORS or errors[-1] > _SUM_ERRORS)


class _Chains:
    """Gibbs chains that start from rows of `start`. Use them inside `scope`."""

    def __init__(self, key: jax.Array, couplings: np.ndarray, fields: np.ndarray, start: np.ndarray | None) -> None:
        rng = host_generator(key)
        if start is None:  # from all down to all up, so that a chain which is trapped shows
            start = np.where(rng.random((_N_CHAINS, len(fields))) < np.linspace(0, 1, _N_CHAINS)[:, None], 1, -1)
        self.rows = start[rng.choice(len(start), _N_CHAINS, replace=len(start) < _N_CHAINS)].astype(np.int8)
        self.key = key
        self.model = to_device((couplings, fields))
        self.n_sweeps = 0

    def advance(self, *spacings: int) -> np.ndarray:
        """Every chain's row after each of these numbers of sweeps in turn, as [spacing, chain, unit]."""
        units_at_once = width(_UNITS_AT_ONCE, item_bytes=16 * _N_CHAINS)

        def run(first_chain: int, group: jax.Array) -> list[jax.Array]:
            groups = [group]
            for sweeps in pairwise(accumulate(spacings, initial=self.n_sweeps)):
                groups.append(_sweeps_program(self.key, first_chain, sweeps, self.model, groups[-1], units_at_once))
            return groups[1:]

        parts = np.split(self.rows, n_parts(_N_GROUPS))
        drawn = np.concatenate(jax.device_get(parallel_map(run, range(0, _N_CHAINS, len(parts[0])), parts)), axis=1)
        self.rows = drawn[-1]
        self.n_sweeps += sum(spacings)
        return drawn


def _forgetful_spacing(chains: _Chains) -> int:
    """How many sweeps the chains take to forget their state."""
    chains.advance(10)
    for spacing in (1 << power for power in range(MAX_SPACING.bit_length())):
        if not _remembers(chains.rows, *chains.advance(spacing)):
            return 2 * spacing  # which squares a correlation that was too small to see
    raise ValueError(
        f"the Gibbs chains remember their state after {MAX_SPACING} sweeps: the model has modes between which they"
        " hardly pass. Give a spacing to draw anyway, and the data as start to stay in their mode"
    )


def _spaced_rows(chains: _Chains, size: int, spacing: int | None, progress: bool | None) -> np.ndarray:
    if spacing is None:
        spacing = _forgetful_spacing(chains)
    elif _remembers(*chains.advance(spacing + 10, spacing)):
        message = f"rows of one Gibbs chain are still correlated at spacing={spacing}"
        warnings.warn(message, RuntimeWarning, stacklevel=3)
    spacings = [3 * spacing + 20] + [spacing] * ((size - 1) // _N_CHAINS)
    drawn: list[np.ndarray] = []
    with progress_bar(len(spacings) * _N_CHAINS, "rows", progress) as advance:
        for first in range(0, len(spacings), _ROWS_AT_ONCE):
            part = spacings[first : first + _ROWS_AT_ONCE]
            drawn.extend(chains.advance(*part))
            advance(len(part) * _N_CHAINS)
    return np.concatenate(drawn)[:size]


def sample_ising(
    model: IsingFit | ArrayLike,
    sample_size: int,
    seed: Seed = 0,
    *,
    fields: ArrayLike | None = None,
    method: str = "auto",
    spacing: int | None = None,
    start: Tables | None = None,
    progress: bool | None = None,
) -> np.ndarray:
    """Rows of -1 and +1 from an equilibrium model, as int8 `(sample_size, units)`.

    Args:
        model: A result of `fit_ising`, or a symmetric matrix of couplings with a zero diagonal.
        sample_size: The number of rows. Match the data's to compare H[s] and H[K].
        seed: An int or a JAX key.
        fields: One for each unit. By default those of the fit, or zero.
        method: "exact" draws from the list of all states, and "gibbs" runs 2,048 chains. By default the first up to
            20 units, and the second beyond.
        spacing: Gibbs sweeps between two rows of a chain. By default it grows until the chains forget their state.
        start: Rows of spins, such as the data, from which the Gibbs chains begin.
        progress: Whether long work shows a bar; by default it does in a terminal or a notebook.
    """
    if isinstance(model, KineticIsingFit):
        raise ValueError("this is a kinetic model; run it with simulate_kinetic_ising")
    couplings, fields = as_model(model, fields)
    key = key_of(seed)
    size = whole_number("sample_size", sample_size, 1)
    if fields.ndim > 1 or np.diag(couplings).any() or not np.allclose(couplings, couplings.T, rtol=0, atol=1e-9):
        raise ValueError("an equilibrium model needs symmetric couplings with a zero diagonal, and one field per unit")
    n_spins = size * len(fields)
    check_size(n_spins, "spins", limit=MAX_SPINS // 4, n_bytes=2 * n_spins, remedy="Lower sample_size")
    spacing = None if spacing is None else whole_number("spacing", spacing, 1)
    first = None if start is None else as_spins(start)
    if first:
        if first.rows.shape[1] != len(fields):
            raise ValueError(f"start has {first.rows.shape[1]:,} units, but the model has {len(fields):,}")
        check_names(first, "start", getattr(model, "names", None))
    with scope():
        if choose_method(method, "gibbs", len(fields)) == "exact":
            return np.array(_draw(key, couplings, fields, bucket(size, 1024)))[:size]
        return _spaced_rows(_Chains(key, couplings, fields, first.rows if first else None), size, spacing, progress)
