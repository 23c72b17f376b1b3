"""Drawing from the pairwise maximum-entropy model."""

import warnings

import numpy as np
from numpy.typing import ArrayLike

from jaxrel.analysis.inputs.options import Seed, check_size, key_of, whole_number
from jaxrel.analysis.inputs.spins import MAX_SPINS, Tables, as_model, as_spins, check_names
from jaxrel.analysis.networks.equilibrium import choose_method
from jaxrel.analysis.networks.gibbs_chains import MAX_SPACING, N_CHAINS, GibbsChains, remembers
from jaxrel.kernels.networks.equilibrium import IsingModel, draw_ising
from jaxrel.kernels.numerics.sizes import bucket
from jaxrel.records.equilibrium import IsingFit
from jaxrel.records.networks import KineticIsingFit
from jaxrel.runtime.device import program, scope
from jaxrel.runtime.progress import progress_bar

_ROWS_AT_ONCE = 16  # of each chain, between which the host neither waits nor fetches

_draw = program(draw_ising, "sample_size")


def _spaced_rows(chains: GibbsChains, size: int, spacing: int | None, progress: bool | None) -> np.ndarray:
    if spacing and remembers(*chains.advance(spacing + 10, spacing)):
        message = f"rows of one Gibbs chain are still correlated at spacing={spacing}"
        warnings.warn(message, RuntimeWarning, stacklevel=3)
    spacing = spacing or chains.forgetful_spacing(MAX_SPACING)
    if spacing is None:
        raise ValueError(
            f"the Gibbs chains remember their state after {MAX_SPACING} sweeps: the model has modes between which they"
            " hardly pass. Give a spacing to draw anyway, and the data as start to stay in their mode"
        )
    spacings = [3 * spacing + 20] + [spacing] * ((size - 1) // N_CHAINS)
    drawn: list[np.ndarray] = []
    with progress_bar(len(spacings) * N_CHAINS, "rows", progress) as advance:
        for first in range(0, len(spacings), _ROWS_AT_ONCE):
            part = spacings[first : first + _ROWS_AT_ONCE]
            drawn.extend(chains.advance(*part))
            advance(len(part) * N_CHAINS)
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
        start: Rows of spins, such as the data, from which the Gibbs chains begin. They then keep to the modes that
            single flips can reach.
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
    potential = getattr(model, "potential", None)
    with scope():
        if choose_method(method, len(fields), "gibbs") == "exact":
            return np.array(_draw(key, couplings, fields, bucket(size, 1024), potential))[:size]
        chains = GibbsChains(key, IsingModel(couplings, fields, potential), first.rows if first else None)
        return _spaced_rows(chains, size, spacing, progress)
