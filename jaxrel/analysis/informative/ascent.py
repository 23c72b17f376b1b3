"""Many steepest ascents, in rounds of steps. Each round gives its chains only the room that they need.

A CPU regroups the chains by that room after every round. A wide device keeps them together, and to itself.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxrel import kernels
from jaxrel.analysis.informative.objective import Objective, Outcome
from jaxrel.kernels.counting.spectrum import pack_classes
from jaxrel.kernels.numerics.sizes import bucket, pad_to
from jaxrel.records.spectrum import AnyArray, Spectrum
from jaxrel.runtime import chunks
from jaxrel.runtime.device import program

_STEPS = 32  # in a round
_MOST_ROUNDS = 32  # between two chances for Ctrl-C
_SLOTS = {"frequency": (64, 128), "optimal": (12, 16, 20, 24, 32)}  # each is a program that takes seconds to compile
_DENSE_COUNTS = 2048  # up to here the dense step pays, however few of the counts occur
_DENSE_COUNTS_ON_A_CPU = 128
_CROWD = 2**15  # chains, whose work at each step takes a GPU some ten times as long as the launches
_MOVES_PER_CHAIN = 64  # about what a step of one chain has to score

Rows = TypeVar("Rows")


class _Needs(NamedTuple):
    """The room that a chain needs for its next few steps."""

    n_counts: AnyArray
    n_slots: AnyArray


class _Room(NamedTuple):
    """The shape of a round."""

    is_dense: bool
    length: int
    """Of a chain's state: in counts if it is dense, and else in classes."""

    @property
    def chain_bytes(self) -> int:
        return 160 * self.length + 2**11 if self.is_dense else 64 * self.length**2

    def group_size(self, n_chains: int) -> int:
        """How many chains take a round together."""
        on_a_cpu = 64 if self.is_dense else 8 if self.length <= 16 else 4
        # Padding costs as much as chains do, at every step.
        snug = bucket(n_chains, on_a_cpu, per_octave=4 if n_chains <= _CROWD else 16)
        return min(chunks.chunk_size(self.chain_bytes, n_chains, on_a_cpu), snug)

    def width(self, group_size: int, objective: Objective) -> int:
        """How many targets, or moves, a step scores at once."""
        if self.is_dense:
            return chunks.width(self.length, 1, on_a_cpu=8)  # the pairs are never stored
        return chunks.width(_MOVES_PER_CHAIN * group_size, 2 * objective.move_bytes(self.length), on_a_cpu=96)


class _Chain(NamedTuple):
    state: kernels.ChainState
    n_moves: AnyArray
    needs: _Needs
    is_active: AnyArray


class _Totals(NamedTuple):
    """A chain within a round."""

    state: AnyArray
    """Dense multiplicities, or a `ChainState`."""
    n_moves: jax.Array
    gain: jax.Array
    is_active: jax.Array


def _needs_of(spectra: Spectrum) -> _Needs:
    frequency = spectra.frequency
    longest_move = jnp.diff(frequency, prepend=0).max(axis=1)
    return _Needs(frequency.max(axis=1) + longest_move + 3, spectra.n_classes.astype(jnp.int32) + 2)


def _choose(condition: AnyArray, chosen: Rows, otherwise: Rows) -> Rows:
    """For each chain, its part of one tree or of the other."""
    return jax.tree.map(lambda x, y: jnp.where(condition, x.T, y.T).T, chosen, otherwise)


def _round(
    chains: _Chain, objective: Objective, room: _Room, width: int, keep_gains: bool
) -> tuple[_Chain, jax.Array | None]:
    """Some steps of a group of chains, and if asked the gain of each."""
    state = chains.state
    n_slots = state.spectrum.frequency.shape[1]
    step: Callable[..., tuple[jax.Array | kernels.ChainState, kernels.AscentInfo]]
    start: jax.Array | kernels.ChainState
    if room.is_dense:
        step = partial(kernels.ascent_step, None, mu=objective.mu, n_targets=width)
        start = jax.vmap(lambda k, m: jnp.zeros(room.length, jnp.int32).at[k].add(m))(*state.spectrum)
    else:
        step = partial(kernels.general_ascent_step, None, objective=objective, n_moves=width)
        start = state._replace(spectrum=Spectrum(*(field[:, : room.length] for field in state.spectrum)))

    nothing = jax.tree.map(jnp.zeros_like, start)

    def advance(before: _Totals, _: None) -> tuple[_Totals, jax.Array | None]:
        # A chain that has finished goes in empty, so that none of its moves is scored again.
        after, info = jax.vmap(step)(_choose(before.is_active, before.state, nothing))
        after = _choose(before.is_active, after, before.state)
        is_active = info.moved | ~info.fits
        totals = _Totals(after, before.n_moves + info.moved, before.gain + info.gain, is_active)
        return totals, info.gain if keep_gains else None

    nothing_yet = _Totals(start, chains.n_moves, jnp.zeros_like(state.objective), chains.is_active)
    (end, n_moves, gain, is_active), gains = lax.scan(advance, nothing_yet, length=_STEPS)
    if room.is_dense:
        count = jnp.arange(room.length, dtype=jnp.int32)
        spectra = jax.vmap(lambda m: pack_classes(count, m, n_slots)[0])(end)
        end = kernels.ChainState(spectra, state.objective + gain)
    else:
        padding = (0, 0), (0, n_slots - room.length)
        end = end._replace(spectrum=Spectrum(*(jnp.pad(field, padding) for field in end.spectrum)))
    after = _Chain(end, n_moves, _needs_of(end.spectrum), is_active)
    # The room was chosen for the active chains, and may have cut the others short.
    kept = _choose(chains.is_active, after, chains)
    return kept, None if gains is None else jnp.where(chains.is_active, gains, 0).T


_needs_program = program(_needs_of)
_round_program = program(_round, "room", "width", "keep_gains")


class _Ascents:
    """The chains on the host, and the gain of each of their moves."""

    def __init__(self, starts: kernels.ChainState, objective: Objective, keep_gains: bool) -> None:
        self.objective = objective
        self.keep_gains = keep_gains
        self.n_chains, self.n_slots = starts.spectrum.frequency.shape
        needs = chunks.map_rows(_needs_program, starts.spectrum, 32 * self.n_slots, "chains", progress=False)
        self.chains = _Chain(starts, np.zeros(self.n_chains, np.int32), needs, np.ones(self.n_chains, bool))
        self.gains: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
        self.most_dense = chunks.width(_DENSE_COUNTS, 1, on_a_cpu=_DENSE_COUNTS_ON_A_CPU)

    def _room_for(self, n_counts: int, n_slots: int) -> _Room:
        length = bucket(n_counts, 16, per_octave=2)
        partition = self.objective.partition
        if self.objective.is_additive and length <= max(self.most_dense, 8 * (n_slots - 2)):
            return _Room(is_dense=True, length=length)
        return _Room(is_dense=False, length=min([self.n_slots, *(n for n in _SLOTS[partition] if n >= n_slots)]))

    def _shared_room(self, needs: _Needs, members: np.ndarray) -> _Room:
        return self._room_for(*(int(np.asarray(need)[members].max()) for need in needs))

    def _by_room(self, live: np.ndarray) -> list[tuple[_Room, np.ndarray]]:
        """A group for each room that is needed, the slowest first."""
        radix = self.n_slots + 3  # both needs as one number, which is far quicker to make unique than rows are
        n_counts, n_slots = (need[live] for need in self.chains.needs)
        codes, index = np.unique(n_counts * radix + n_slots, return_inverse=True)
        rooms = [self._room_for(*divmod(code, radix)) for code in codes.tolist()]
        slowest_first = sorted(set(rooms), key=lambda room: (room.length, room.is_dense), reverse=True)
        return [(room, live[np.array([other == room for other in rooms])[index]]) for room in slowest_first]

    def _together(self, live: np.ndarray) -> list[tuple[_Room, np.ndarray]]:
        """One group; or of a crowd two, so that a few chains with large counts do not widen all the rest."""
        groups = [live]
        if len(live) > _CROWD:
            need = self.chains.needs.n_counts[live]
            n_within = np.cumsum(np.bincount(need))
            saved = n_within * np.arange(len(n_within))[::-1]
            is_narrow = need <= saved.argmax()
            groups = [members for members in (live[~is_narrow], live[is_narrow]) if len(members)]
        return [(self._shared_room(self.chains.needs, members), members) for members in groups]

    def _advance(self, members: np.ndarray, room: _Room, size: int, n_rounds: int) -> int:
        """Run a group for up to `n_rounds`, for as long as it has work and fits its chunk."""
        group = jax.tree.map(lambda x: pad_to(x.take(members, axis=0), size, axis=0), self.chains)
        for rounds_left in reversed(range(n_rounds)):
            n_moves = group.n_moves
            width = room.width(size, self.objective)
            group, gains = _round_program(group, self.objective, room, width, self.keep_gains)
            if self.keep_gains:
                self.gains.append((members, np.asarray(n_moves)[: len(members)], np.asarray(gains)[: len(members)]))
            active = np.flatnonzero(np.asarray(group.is_active))
            if not rounds_left or not active.size:
                break
            room = self._shared_room(group.needs, active)
            if size * room.chain_bytes > chunks.budget():
                break
        for whole, part in zip(jax.tree.leaves(self.chains), jax.tree.leaves(group), strict=True):
            whole[members] = np.asarray(part)[: len(members)]
        return len(members)

    def run(self, report: Callable[[int], object]) -> None:
        """Until no chain can gain."""
        n_rounds = chunks.width(_MOST_ROUNDS, 1)
        groups_of = self._by_room if n_rounds == 1 else self._together
        while (live := np.flatnonzero(self.chains.is_active)).size:
            tasks = []
            for room, members in groups_of(live):
                size = room.group_size(len(members))
                parts = np.split(members, range(size, len(members), size))
                tasks += [partial(self._advance, part, room, size, n_rounds) for part in parts]
            chunks.run_tasks(tasks, len(live), 2**24, "chains", progress=False)
            report(len(live) - int(self.chains.is_active.sum()))

    def trace(self, initial: np.ndarray) -> np.ndarray:
        """Each chain's objective at its start and after each move."""
        most_moves = self.chains.n_moves.max()
        gains = np.zeros((self.n_chains, 1 + most_moves + _STEPS))
        for members, n_moves, of_round in self.gains:
            gains[members[:, None], 1 + n_moves[:, None] + np.arange(_STEPS)] += of_round
        return initial[:, None] + np.cumsum(gains[:, : 1 + most_moves], axis=1)


def ascend(
    starts: kernels.ChainState, objective: Objective, *, keep_trace: bool, report: Callable[[int], object]
) -> Outcome:
    """Run a chain from each of the `starts`, which are overwritten."""
    initial = starts.objective.copy()
    ascents = _Ascents(starts, objective, keep_gains=keep_trace)
    ascents.run(report)
    ends = ascents.chains.state.spectrum
    return Outcome(ends, ends, ascents.chains.n_moves, ascents.trace(initial) if keep_trace else None)
