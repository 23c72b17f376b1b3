"""Many steepest ascents. Between rounds of steps, the chains are regrouped by the room that they need."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxrel import kernels
from jaxrel.analysis.informative.objective import Objective
from jaxrel.kernels.counting.spectrum import pack_classes
from jaxrel.kernels.numerics.sizes import bucket, pad_to
from jaxrel.records.spectrum import Spectrum
from jaxrel.runtime import chunks
from jaxrel.runtime.device import on_cpu, program

_STEPS = 32
_SLOTS = 12, 16, 20, 24, 32  # each is a program that takes seconds to compile


def _round(
    states: kernels.ChainState, objective: Objective, width: int, is_dense: bool
) -> tuple[kernels.ChainState, Any]:
    """Some steps on a chunk of chains. `width` is the room for counts if `is_dense`, and else for classes."""
    n_slots, count = states.spectrum.frequency.shape[1], jnp.arange(width)

    def run(step: Any, start: Any) -> Any:
        return lax.scan(lambda states, _: jax.vmap(partial(step, None))(states), start, length=_STEPS)

    if is_dense:
        dense = jax.vmap(lambda k, m: jnp.zeros(width, jnp.int32).at[k].add(m.astype(jnp.int32)))(*states.spectrum)
        dense, info = run(partial(kernels.ascent_step, mu=objective.mu), dense)
        spectra = jax.vmap(lambda m: pack_classes(count, m, n_slots)[0])(dense)
        states = kernels.ChainState(spectra, states.objective + info.gain.sum(axis=0))
    else:
        narrow = Spectrum(*(field[:, :width].astype(jnp.int32) for field in states.spectrum))
        states, info = run(
            partial(kernels.general_ascent_step, objective=objective, n_moves=96 if on_cpu() else 2**14),
            states._replace(spectrum=narrow),
        )
        states = states._replace(
            spectrum=jax.tree.map(lambda x: jnp.pad(x, ((0, 0), (0, n_slots - width))), states.spectrum)
        )
    return states, jax.tree.map(jnp.transpose, info)


_round_program = program(_round, "width", "is_dense")


def _buckets(spectra: Spectrum, objective: Objective) -> tuple[np.ndarray, np.ndarray]:
    """For each chain: its width, with room to grow for a few steps, and whether the dense step suits it."""
    n_slots, is_plain = spectra.frequency.shape[1], objective.partition == "frequency"
    options = np.array([*(n for n in ((64, 128) if is_plain else _SLOTS) if n < n_slots), n_slots])
    for_classes = options[np.searchsorted(options, spectra.n_classes + 2)]
    longest = np.diff(spectra.frequency, prepend=0).max(axis=1)
    needs, index = np.unique(spectra.frequency.max(axis=1) + longest + 3, return_inverse=True)
    for_counts = np.array([bucket(need, 16, 2) for need in needs])[index]
    # The dense step costs its width squared, however few of the counts occur.
    is_dense = is_plain & (for_counts <= np.maximum(128, 8 * spectra.n_classes))
    return np.where(is_dense, for_counts, for_classes), is_dense


def ascend(
    starts: kernels.ChainState, objective: Objective, keep_gains: bool, report: Callable[[int], object]
) -> tuple[Spectrum, np.ndarray, Any]:
    """Run a chain from each start. Gives their ends, their numbers of moves, and if asked the gain of each move."""
    states, n_chains = jax.tree.map(np.array, starts), len(starts.objective)
    n_moves, gains, active = np.zeros(n_chains, np.int64), np.zeros((n_chains, 0)), np.ones(n_chains, bool)

    def advance(chains: np.ndarray, width: int, is_dense: bool, size: int) -> int:
        chunk = jax.tree.map(lambda x: pad_to(x[chains], size, axis=0), states)
        found = _round_program(chunk, objective, width, is_dense)
        after, (moved, gain, fits) = jax.tree.map(lambda x: np.asarray(x)[: len(chains)], found)
        jax.tree.map(lambda whole, part: whole.__setitem__(chains, part), states, after)
        if keep_gains:
            gains[chains[:, None], n_moves[chains, None] + np.arange(_STEPS)] = gain
        active[chains] = moved[:, -1] | ~fits[:, -1]
        n_moves[chains] += moved.sum(axis=1)
        return len(chains)

    while (live := np.flatnonzero(active)).size:
        widths, dense = _buckets(Spectrum(*(field[live] for field in states.spectrum)), objective)
        gains = pad_to(gains, max(gains.shape[1], n_moves.max() + _STEPS)) if keep_gains else gains
        tasks = []
        for width, is_dense in sorted(set(zip(widths.tolist(), dense.tolist(), strict=True)), reverse=True):
            chains = live[(widths == width) & (dense == is_dense)]
            size = (
                (64 if is_dense else 8 if width <= 16 else 4)
                if on_cpu()
                else chunks.chunk_size(64 * width**2, n_chains)
            )
            parts = np.split(chains, range(size, len(chains), size))
            tasks += [partial(advance, part, width, is_dense, size) for part in parts]
        chunks.run_tasks(tasks, len(live), 2**24, "chains", progress=False)
        report(len(live) - int(active.sum()))
    return states.spectrum, n_moves, gains[:, : n_moves.max()] if keep_gains else None
