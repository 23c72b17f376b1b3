"""Drawing from the pairwise maximum-entropy model."""

import warnings
from itertools import accumulate, pairwise
from typing import Any

import jax
import numpy as np
from jax import lax

from jaxrel.analysis.inputs.options import Seed, host_generator, key_of, whole_number
from jaxrel.analysis.inputs.spins import MAX_SPINS, as_model, as_spins
from jaxrel.analysis.networks.equilibrium import choose_method
from jaxrel.kernels.networks.equilibrium import draw_ising, ising_sweep
from jaxrel.kernels.numerics.sizes import bucket
from jaxrel.records.networks import KineticIsingFit
from jaxrel.runtime.chunks import width
from jaxrel.runtime.data_passes import n_parts, parallel_map, to_device
from jaxrel.runtime.device import program, scope

MAX_SPACING = 512
_N_CHAINS, _N_GROUPS = 2048, 8  # a group of chains runs as one vector, and the groups share the cores
_ROWS_AT_ONCE = 16  # of each chain, between which the host neither waits nor fetches
_UNITS_AT_ONCE = 16  # their updates are written out, so more would take long to compile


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
    # The floor keeps a unit that is almost never up from counting by one coincidence.
    variance = np.maximum(np.sqrt((x**2).mean(axis=0) * (y**2).mean(axis=0)), 0.1)
    correlation, chance = (x * y).mean(axis=0) / variance, 1 / np.sqrt(len(x))
    return bool(correlation.max() > 5 * chance or correlation[-1] > 3 * chance)


def _run_chains(key: jax.Array, model: tuple, size: int, spacing: int | None, start: np.ndarray | None) -> np.ndarray:
    n_units = len(model[1])
    units_at_once = width(_UNITS_AT_ONCE, item_bytes=16 * _N_CHAINS)
    rng = host_generator(key)
    n_done = 0
    if start is None:  # from all down to all up, so that a chain which is trapped shows
        start = np.where(rng.random((_N_CHAINS, n_units)) < np.linspace(0, 1, _N_CHAINS)[:, None], 1, -1)
    rows = start[rng.choice(len(start), _N_CHAINS, replace=len(start) < _N_CHAINS)].astype(np.int8)

    def advance(*spacings: int) -> np.ndarray:
        """Every chain's row after each of these numbers of sweeps in turn, as [spacing, chain, unit]."""
        nonlocal rows, n_done

        def run(first_chain: int, group: jax.Array) -> list[jax.Array]:
            groups = [group]
            for sweeps in pairwise(accumulate(spacings, initial=n_done)):
                groups.append(_sweeps_program(key, first_chain, sweeps, model, groups[-1], units_at_once))
            return groups[1:]

        parts = np.split(rows, n_parts(_N_GROUPS))
        drawn = np.concatenate(jax.device_get(parallel_map(run, range(0, _N_CHAINS, len(parts[0])), parts)), axis=1)
        rows, n_done = drawn[-1], n_done + sum(spacings)
        return drawn

    if spacing is None:
        spacing = 1
        advance(10)
        while _remembers(rows, *advance(spacing)):
            if spacing == MAX_SPACING:
                raise ValueError(
                    f"the Gibbs chains remember their state after {spacing} sweeps: the model has modes between which"
                    " they hardly pass. Give a spacing to draw anyway, and the data as start to stay in their mode"
                )
            spacing *= 2
        spacing *= 2  # which squares a correlation that was too small to see
    elif _remembers(*advance(spacing + 10, spacing)):
        message = f"rows of one Gibbs chain are still correlated at spacing={spacing}"
        warnings.warn(message, RuntimeWarning, stacklevel=3)
    spacings = [3 * spacing + 20] + [spacing] * ((size - 1) // _N_CHAINS)
    drawn = [advance(*spacings[first : first + _ROWS_AT_ONCE]) for first in range(0, len(spacings), _ROWS_AT_ONCE)]
    return np.concatenate(drawn).reshape(-1, n_units)


def sample_ising(
    model: Any,
    sample_size: int,
    seed: Seed = 0,
    *,
    fields: Any = None,
    method: str = "auto",
    spacing: int | None = None,
    start: Any = None,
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
    """
    if isinstance(model, KineticIsingFit):
        raise ValueError("this is a kinetic model; run it with simulate_kinetic_ising")
    (couplings, fields), key, size = as_model(model, fields), key_of(seed), whole_number("sample_size", sample_size, 1)
    if fields.ndim > 1 or np.diag(couplings).any() or not np.allclose(couplings, couplings.T, rtol=0, atol=1e-9):
        raise ValueError("an equilibrium model needs symmetric couplings with a zero diagonal, and one field per unit")
    if (n_spins := size * len(fields)) > MAX_SPINS // 4:
        raise ValueError(f"{n_spins:,} spins would need {n_spins / 2**29:,.1f} GiB; the limit is {MAX_SPINS // 4:,}")
    spacing = None if spacing is None else whole_number("spacing", spacing, 1)
    start = None if start is None else as_spins(start).rows
    if start is not None and start.shape[1] != len(fields):
        raise ValueError(f"start has {start.shape[1]:,} units, but the model has {len(fields):,}")
    with scope():
        if choose_method(method, "gibbs", len(fields)) == "exact":
            return np.array(_draw(key, couplings, fields, bucket(size, 1024)))[:size]
        return _run_chains(key, to_device((couplings, fields)), size, spacing, start)[:size]
