"""The log evidence of groups of one table's columns."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from itertools import chain

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from scipy.special import entr

from jaxrel.analysis.selection.scores import device_table, working_bytes
from jaxrel.kernels.grouping import evidence
from jaxrel.kernels.numerics.sizes import bucket, pad_to
from jaxrel.kernels.selection.subsets import Table, Widths, lane_size
from jaxrel.runtime.chunks import map_loops, width
from jaxrel.runtime.device import program, scope

_FEW_PATTERNS = (2, 512), (6, 512), (12, 4096)  # the most columns and patterns of each program that counts directly
_MOST_DOUBLINGS = 4
_MOST_ADDRESSES = 2**24  # of the labellings that doubling holds at once
_GROUPS_PER_CALL = 16, 128  # on a CPU: the fewest and the most
_ROWS_PER_CALL = 2**20  # over all its groups; a few dozen groups of many rows should still reach every core

_count_terms = program(evidence.count_terms)
_normaliser = program(evidence.normaliser)


@jax.tree_util.register_static
class _Static(int):
    """A size that selects a program."""


def _widths(most_columns: int, candidates: int = 1) -> Widths:
    return Widths(candidates, columns=width(most_columns, item_bytes=1, on_a_cpu=0))


def _nothing() -> jax.Array:
    return jnp.zeros(())


def _few(group: tuple[jax.Array, jax.Array], shared: tuple[Table, jax.Array, int]) -> jax.Array:
    table, terms, n_patterns = shared
    is_padding = group[1][0] == 0
    return lax.cond(is_padding, _nothing, lambda: evidence.sum_of_few_patterns(table, terms, *group, n_patterns))


def _any(group: tuple[jax.Array, jax.Array], shared: tuple[Table, jax.Array, Widths]) -> jax.Array:
    table, terms, widths = shared
    is_padding = group[1] == 0
    return lax.cond(is_padding, _nothing, lambda: evidence.sum_of_any_patterns(table, terms, *group, widths))


def _extensions(number: jax.Array, shared: tuple[Table, jax.Array, int, Widths]) -> jax.Array:
    table, terms, n_low, widths = shared
    bits = number >> jnp.arange(31) & 1
    columns = n_low + jnp.flatnonzero(bits, size=len(bits))
    return evidence.sums_of_extensions(table, terms, columns, bits.sum(), n_low, widths)


def over_subsets(values: np.ndarray) -> np.ndarray:
    """The sum of `values` over each subset of them, in binary order."""
    sums = np.zeros(1, values.dtype)
    for value in values:
        sums = np.concatenate([sums, sums + value])
    return sums


class Scores:
    """Scores groups of the `(columns, rows)` `codes`, which number each column's values without a hole.

    A group with far more patterns than rows predicts that all patterns are equally likely. That beats columns which are
    independent and nearly uniform, since they pay for their parameters. So if `guarded`, a group with at most two rows
    for each possible pattern scores -inf, unless it beats independent columns that are given their frequencies free,
    and by more than the best of so many groups would by chance.
    """

    def __init__(self, codes: np.ndarray, counts: Sequence[np.ndarray], guarded: bool) -> None:
        self.n_columns, self.sample_size = codes.shape
        self.guarded = guarded
        self.counts = counts
        self.n_letters = np.array([len(column) for column in counts])
        self.fitted = np.array([-self.sample_size * entr(column / self.sample_size).sum() for column in counts])
        self.log_tries = np.array([math.log(math.comb(len(codes), size)) for size in range(len(codes) + 1)])
        """By size: the logarithm of the number of groups."""
        table = device_table(codes)
        self.table = replace(table, base=min(table.base, bucket(self.n_letters.max(), 2)))
        self._per_call = int(np.clip(_ROWS_PER_CALL // len(table.weights), *_GROUPS_PER_CALL))
        with scope():
            self.terms = _count_terms(np.arange(table.sample_size + 1))
        terms = np.asarray(self.terms, float)
        sums = np.array([terms[column].sum() for column in counts])
        self.alone = sums - self._normaliser(np.log(self.n_letters))
        self.with_copy = sums - self._normaliser(2 * np.log(self.n_letters))
        """The score of each column together with an exact copy of itself."""

    def _item_bytes(self) -> int:
        """Of one group in a call. On a CPU the groups take turns, and so share their working space."""
        return working_bytes(self.table) // width(1, item_bytes=1, on_a_cpu=self._per_call)

    def _normaliser(self, log_patterns: np.ndarray) -> np.ndarray:
        with scope():
            padded = pad_to(log_patterns, bucket(len(log_patterns), 4096))
            return np.asarray(_normaliser(padded, self.sample_size), float)[: len(log_patterns)]

    def _scores(self, sums: np.ndarray, sizes: np.ndarray, log_patterns: np.ndarray, fitted: np.ndarray) -> np.ndarray:
        scores = sums - self._normaliser(log_patterns)
        is_sparse = (sizes > 1) & (log_patterns > np.log(self.sample_size / 2 - 0.25))
        is_chance = scores <= fitted + np.log(self.n_columns) + self.log_tries[sizes]
        return np.where(self.guarded & is_sparse & is_chance, -np.inf, scores)

    def _sums(
        self, kernel: Callable[..., jax.Array], groups: tuple[np.ndarray, np.ndarray], setting: object
    ) -> np.ndarray:
        # Each size of a batch is a program. A CPU has one for all sizes but 1, and an accelerator is held to a few.
        n_groups = len(groups[0])
        size = max(n_groups, 2, width(bucket(n_groups, 256), item_bytes=1))
        return map_loops(
            kernel,
            items=tuple(pad_to(x, size, axis=0, dtype=np.int32) for x in groups),
            shared=(self.table, self.terms, setting),
            item_bytes=self._item_bytes(),
            label="groups",
            progress=False,
            per_call=self._per_call,
        )[:n_groups]

    def of(self, groups: Sequence[Collection[int]]) -> np.ndarray:
        """The score of each of these groups, none of which is empty."""
        sizes = np.fromiter(map(len, groups), int)
        is_member = np.arange(max(sizes.max(), _FEW_PATTERNS[-1][0])) < sizes[:, None]
        columns = np.zeros(is_member.shape, np.int32)
        columns[is_member] = np.fromiter(chain.from_iterable(groups), np.int32)
        n_letters = np.where(is_member, self.n_letters[columns], 1)
        log_patterns = np.log(n_letters).sum(axis=1)
        sums = np.zeros(len(groups))
        waiting = np.ones(len(groups), bool)
        for most_columns, most_patterns in _FEW_PATTERNS:
            if (fits := waiting & (sizes <= most_columns) & (log_patterns < np.log(most_patterns + 0.5))).any():
                letters = n_letters[fits, :most_columns]
                strides = np.where(letters > 1, letters.cumprod(axis=1) // letters, 0)
                sums[fits] = self._sums(_few, (columns[fits, :most_columns], strides), _Static(most_patterns))
                waiting &= ~fits
        if waiting.any():
            padded = pad_to(columns[waiting], len(self.table.digits))
            # With the room of several candidates, one pass splits the rows by several columns of a small alphabet.
            widths = _widths(bucket(sizes.max(), 4), candidates=max(16 // self.table.base, 1))
            sums[waiting] = self._sums(_any, (padded, sizes[waiting]), widths)
        return self._scores(sums, sizes, log_patterns, fitted=np.sum(self.fitted[columns], axis=1, where=is_member))

    def of_all(self, progress: bool | None) -> np.ndarray:
        """The score of every subset of the columns, in binary order."""
        n_low = int(np.clip(np.log2(_MOST_ADDRESSES / lane_size(self.table)), 0, _MOST_DOUBLINGS))
        n_high = max(self.n_columns - n_low, 1)
        sums = map_loops(
            _extensions,
            items=np.arange(2**n_high, dtype=np.int32),
            shared=(self.table, self.terms, _Static(n_low), _widths(n_high)),
            item_bytes=2**n_low * self._item_bytes(),
            label="subsets",
            progress=progress,
            per_call=self._per_call,
        )
        return self._scores(
            sums.ravel()[: 2**self.n_columns],
            sizes=over_subsets(np.ones(self.n_columns, np.uint8)),
            log_patterns=over_subsets(np.log(self.n_letters)),
            fitted=over_subsets(self.fitted),
        )
