"""A permutation test of samples among groups, and intervals for the differences."""

import itertools
import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import jax
import numpy as np

from jaxrel.kernels.comparing.groups import Differences, equally_noisy, separations, welch
from jaxrel.kernels.numerics.sizes import bucket, pad_to
from jaxrel.kernels.sampling.permutations import shuffle
from jaxrel.records.p_values import monte_carlo_p_value
from jaxrel.runtime.chunks import map_rows, width
from jaxrel.runtime.device import program, scope
from jaxrel.runtime.keys import map_replicates

_SHUFFLES_ROW = 2**32 - 1  # keys of a row that no sample has


class Test(NamedTuple):
    """The groups' means; then an entry for each pair of groups, in the order of `itertools.combinations`."""

    means: np.ndarray
    difference: np.ndarray
    margin: np.ndarray
    p_value: np.ndarray
    clearest: int
    n_permutations: int
    exact: bool


def student_quantile(level: float, degrees_of_freedom: np.ndarray | float) -> np.ndarray:
    """The standard errors on each side of an interval of this `level`, if the error is itself estimated."""
    from scipy.special import stdtrit

    return -stdtrit(degrees_of_freedom, (1 - level) / 2)


def _observe(subsampled: jax.Array, labels: jax.Array, n_groups: int) -> tuple[Differences, jax.Array, jax.Array]:
    values = equally_noisy(subsampled, labels, n_groups)
    return welch(subsampled.mean(axis=1), labels, n_groups), values, separations(values, labels, n_groups)


def _listed(labels: jax.Array, values: jax.Array, n_groups: int) -> jax.Array:
    return jax.vmap(lambda labels: separations(values, labels, n_groups).max())(labels)


def _shuffled(
    numbers: jax.Array, key: jax.Array, labels: jax.Array, values: jax.Array, n_groups: int, in_turn: bool
) -> jax.Array:
    draw = partial(shuffle, values=labels, length=(labels < n_groups).sum(), in_turn=in_turn)
    return _listed(map_replicates(draw, key, _SHUFFLES_ROW, numbers, vectorise=not in_turn), values, n_groups)


_observe_program = program(_observe, "n_groups")
_listed_program = program(_listed, "n_groups")
_shuffled_program = program(_shuffled, "n_groups", "in_turn")


def _assignments(labels: np.ndarray, sizes: list[int]) -> Iterator[np.ndarray]:
    """Every way to give groups of these `sizes` the places where `labels` is 0."""
    if len(sizes) == 1:
        yield labels
        return
    for chosen in itertools.combinations(np.flatnonzero(labels == 0), sizes[-1]):
        given = labels.copy()
        given[list(chosen)] = len(sizes) - 1
        yield from _assignments(given, sizes[:-1])


def permutation_test(
    subsampled: np.ndarray, labels: np.ndarray, level: float, n_permutations: int, key: jax.Array, progress: bool | None
) -> Test:
    """Compare the rows of `subsampled` by their `labels`. Each pair is held against the largest |t| of all pairs."""
    sizes = np.bincount(labels).tolist()
    n_groups = len(sizes)
    n_slots = bucket(len(labels))
    item_bytes = 32 * n_slots * n_groups
    padded = np.pad(labels.astype(np.int8), (0, n_slots - len(labels)), constant_values=n_groups)
    with scope():
        observed = _observe_program(pad_to(subsampled, n_slots, axis=0, dtype=float), padded, n_groups)
        found, values, separation = jax.tree.map(np.asarray, observed)
    n_ways = math.prod(map(math.comb, itertools.accumulate(sizes), sizes))
    exact = n_ways <= n_permutations + 1
    if exact:
        ways = np.stack(list(_assignments(padded * (padded == n_groups), sizes)))
        others = ways[(ways != padded).any(axis=1)]
        null = map_rows(lambda x: _listed_program(x, values, n_groups), others, item_bytes, "permutations", progress)
    else:
        in_turn = width(n_permutations, item_bytes) == 1
        null = map_rows(
            lambda numbers: _shuffled_program(numbers, key, padded, values, n_groups, in_turn),
            np.arange(n_permutations),
            item_bytes,
            "permutations",
            progress,
        )
    level_of_pair = 1 - (1 - level) / len(separation)
    return Test(
        found.means,
        found.difference,
        margin=found.standard_error * student_quantile(level_of_pair, found.degrees_of_freedom),
        p_value=np.array([monte_carlo_p_value(pair, null) for pair in separation]),
        clearest=int(separation.argmax()),
        n_permutations=n_ways if exact else n_permutations,
        exact=exact,
    )
