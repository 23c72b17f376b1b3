"""Drawing from the pairwise maximum-entropy model."""

import warnings
from typing import Any

import jax
import numpy as np
from jax import lax

from jaxrel.analysis.networks.equilibrium import choose_method
from jaxrel.analysis.networks.spins import MAX_SPINS, as_model, as_spins
from jaxrel.analysis.options import Seed, host_generator, key_of, whole_number
from jaxrel.kernels.networks.equilibrium import draw_ising, ising_sweep
from jaxrel.kernels.sizes import bucket
from jaxrel.records.networks import KineticIsingFit
from jaxrel.runtime.device import program, scope
from jaxrel.runtime.sums import each

MAX_SPACING = 512
_N_CHAINS, _N_GROUPS = 2048, 8  # a group of chains runs as one vector, and the groups share the cores


def _sweeps(key: jax.Array, group: int, first: int, n: int, couplings: Any, fields: Any, spins: Any) -> jax.Array:
    def sweep(index: jax.Array, spins: jax.Array) -> jax.Array:
        return ising_sweep(jax.random.fold_in(jax.random.fold_in(key, group), index), couplings, fields, spins)

    return lax.fori_loop(first, first + n, sweep, spins.astype(fields.dtype)).astype(spins.dtype)


_sweeps_program, _draw = program(_sweeps), program(draw_ising, "sample_size")


def _remembers(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether, across the chains, a unit or the sum of all is correlated with its earlier self beyond chance."""
    pair = [np.c_[x, x.sum(axis=1)] for x in (before, after)]
    x, y = (x - x.mean(axis=0) for x in pair)
    # The floor keeps a unit that is almost never up from counting by one coincidence.
    variance = np.maximum(np.sqrt((x**2).mean(axis=0) * (y**2).mean(axis=0)), 0.1)
    correlation, chance = (x * y).mean(axis=0) / variance, 1 / np.sqrt(len(x))
    return bool(correlation.max() > 5 * chance or correlation[-1] > 3 * chance)


def _run_chains(key: jax.Array, model: tuple, size: int, spacing: int | None, start: np.ndarray | None) -> np.ndarray:
    n_units, rng, n_done = len(model[1]), host_generator(key), 0
    if start is None:  # from all down to all up, so that a chain which is trapped shows
        start = np.where(rng.random((_N_CHAINS, n_units)) < np.linspace(0, 1, _N_CHAINS)[:, None], 1, -1)
    rows = start[rng.choice(len(start), _N_CHAINS, replace=len(start) < _N_CHAINS)].astype(np.int8)

    def advance(n: int) -> np.ndarray:
        nonlocal rows, n_done
        groups = np.split(rows.T, _N_GROUPS, axis=1)
        groups = each(lambda i, x: _sweeps_program(key, i, n_done, n, *model, x), range(_N_GROUPS), groups)
        rows, n_done = np.concatenate(groups, axis=1).T, n_done + n
        return rows

    if spacing is None:
        spacing = 1
        advance(10)
        while _remembers(rows, advance(spacing)):
            if spacing == MAX_SPACING:
                raise ValueError(
                    f"the Gibbs chains remember their state after {spacing} sweeps: the model has modes between which"
                    " they hardly pass. Give a spacing to draw anyway, and the data as start to stay in their mode"
                )
            spacing *= 2
        spacing *= 2  # which squares a correlation that was too small to see
    elif _remembers(advance(spacing + 10), advance(spacing)):
        message = f"rows of one Gibbs chain are still correlated at spacing={spacing}"
        warnings.warn(message, RuntimeWarning, stacklevel=3)
    advance(2 * spacing + 20)
    return np.concatenate([advance(spacing) for _ in range(0, size, _N_CHAINS)])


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
        return _run_chains(key, (couplings, fields), size, spacing, start)[:size]
