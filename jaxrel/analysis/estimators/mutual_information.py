"""Mutual information, with a permutation test."""

from dataclasses import dataclass
from typing import Literal

import jax
import numpy as np

from jaxrel._atomic_write import FilePath
from jaxrel.analysis.counting.tallies import paired_codes
from jaxrel.analysis.dependence.lags import scan_lags
from jaxrel.analysis.dependence.order import order_of
from jaxrel.analysis.engine.ensembles import Ensemble, RunOptions
from jaxrel.analysis.engine.source_draws import SourceDraws
from jaxrel.analysis.engine.sources import Source
from jaxrel.analysis.engine.statistics import ESTIMATORS, Settings, evaluate, settings_for
from jaxrel.analysis.estimators.entropy import DEFAULT_METHOD, warn_if_unbounded
from jaxrel.analysis.inputs.batch import Batch
from jaxrel.analysis.inputs.counts import as_batch
from jaxrel.analysis.inputs.observations import Missing, Observations
from jaxrel.analysis.inputs.options import Seed, check_values, key_of, nats_per_unit, one_of, whole_number
from jaxrel.analysis.inputs.unique import counted, numbered
from jaxrel.kernels.counting.spectrum import max_classes
from jaxrel.kernels.numerics.sizes import bucket, fine_bucket, pad_to
from jaxrel.kernels.sampling.permutations import circular_shift, shuffle, spectrum_of_pairs
from jaxrel.records.dependence import Order
from jaxrel.records.estimators import MutualInformation
from jaxrel.records.spectrum import Spectrum
from jaxrel.records.types import Base
from jaxrel.runtime.keys import side_by_side

_CELLS_PER_PAIR = 16  # a sparser table of pairs is quicker to hash than to scan
_CONDITIONS_TESTED = 8  # each test may raise a false alarm, and the largest conditions have the most power


@dataclass(frozen=True)
class _Shuffle:
    n_cells: int | None
    shifts: bool
    in_turn: bool

    def __call__(self, key: jax.Array, pairs: tuple[jax.Array, jax.Array, jax.Array]) -> tuple[Spectrum, None]:
        x, y, length = pairs
        moved = circular_shift(key, y, length) if self.shifts else shuffle(key, y, length, self.in_turn)
        return spectrum_of_pairs(x, moved, length, self.n_cells), None


def _order(codes: np.ndarray) -> Order:
    states, codes = numbered(codes)
    return order_of(codes, states, np.bincount(codes), is_series=False)[0]


def _needs_shifts(x: np.ndarray, y: np.ndarray) -> bool:
    """Whether the order of the pairs would make unrelated x and y look related beside their shuffles."""
    if (of_x := _order(x)) == "independent" or (of_y := _order(y)) == "independent":
        return False
    if of_x == of_y:
        return of_x == "dependent"
    # Conditions given in blocks look like sorted rows. But sorting leaves the other variable in random order within
    # each condition, or sorted too, while a series stays a series there.
    blocks, series = (x, y) if of_x == "sorted" else (y, x)
    if _order(blocks * (series.max() + 1) + series) == "sorted":
        return False
    largest = np.argsort(np.bincount(blocks), kind="stable")[-_CONDITIONS_TESTED:]
    return any(scan_lags(series[blocks == condition]).block_length > 1 for condition in largest)


def _shuffles(x: np.ndarray, y: np.ndarray, shifts: bool) -> Source:
    size = fine_bucket(max(len(x), 256), coarse_below=4096)
    n_y = int(y.max()) + 1
    n_cells = bucket((int(x.max()) + 1) * n_y, 1024)
    dense = n_cells <= min(_CELLS_PER_PAIR * size, 2**30)
    x = x if shifts else np.sort(x)  # under shuffles its order is free, and sorted it visits the table row by row
    padded = (pad_to(codes, size, dtype=np.int32) for codes in (x * (n_y if dense else 1), y))
    operand = *padded, np.int32(len(y))
    n_classes = min(n_cells if dense else size, max_classes(size))
    draw_bytes = 128 * size
    draw = _Shuffle(n_cells if dense else None, shifts, in_turn=not side_by_side(draw_bytes))
    return Source(draw, operand, n_classes, draw_bytes)


def _possible_states(n_states: object) -> tuple[int | None, ...]:
    """Of x, of y and of their pairs."""
    if n_states is None:
        return None, None, None
    if not (isinstance(n_states, tuple | list) and len(n_states) == 2):
        raise ValueError(f"n_states must be a pair: the numbers of possible states of x and of y, not {n_states!r}")
    n_x, n_y = (whole_number("n_states", n, 1) for n in n_states)
    return n_x, n_y, n_x * n_y


def mutual_information(
    x: Observations,
    y: Observations,
    method: str = DEFAULT_METHOD,
    n_permutations: int = 1000,
    seed: Seed = 0,
    *,
    null: Literal["auto", "shuffle", "shift"] = "auto",
    n_states: tuple[int, int] | None = None,
    prior: float = 1.0,
    base: Base = None,
    missing: Missing = "raise",
    progress: bool | None = None,
    checkpoint: FilePath | None = None,
) -> MutualInformation:
    """H(x) + H(y) - H(x, y), each estimated by `method`, with a test: a `MutualInformation`.

    On sparse data the estimate is biased and can be negative; compare it with `null_mean`. The p-value holds for
    any method: by shuffles if x or y is a series of independent observations, and by shifts if one is stationary.

    Args:
        x: Observations, in any form that `count` takes.
        y: As many, paired with those of x by position.
        method: A method of `entropy`.
        n_permutations: Shuffles or shifts for the null; 0 for none.
        seed: An int or a JAX key.
        null: "shuffle" puts y in random order. "shift" turns it as a ring, which keeps its serial dependence. "auto"
            shifts if both x and y are serially dependent, or if one comes in blocks and the other is dependent
            within them.
        n_states: For "dirichlet" and "nsb", the numbers of possible states of x and of y.
        prior: The Dirichlet prior of "dirichlet" and of the partitions.
        base: The unit, as in `resolution`.
        missing: What to do with a pair that has a missing value, as in `count`.
        progress: Whether long work shows a bar; by default it does in a terminal or a notebook.
        checkpoint: A file in which to save progress, as in `bootstrap`.

    >>> float(mutual_information(list("aabb"), [1, 1, 2, 2], "plugin", base=2))
    1.0
    """
    recipes = {method: ESTIMATORS[one_of("method", method, ESTIMATORS)]}
    one_of("null", null, ("auto", "shuffle", "shift"))
    n = whole_number("n_permutations", n_permutations, 0) and check_values("n_permutations", n_permutations, 1)
    key = key_of(seed)
    x, y, _ = paired_codes(x, y, missing)
    unit = nats_per_unit(base, np.array(len(x)))

    def entropy_of(codes: np.ndarray, n_possible: int | None) -> tuple[float, Batch, Settings]:
        batch = as_batch(counted(codes)[1], "shuffle")
        settings = settings_for(recipes, prior, n_possible, batch.counts.size)
        return evaluate(batch, recipes[method], settings)[0], batch, settings

    n_x, n_y, n_pairs = _possible_states(n_states)
    of_margins = entropy_of(x, n_x)[0] + entropy_of(y, n_y)[0]
    of_pairs, pairs, settings = entropy_of(x * (y.max() + 1) + y, n_pairs)
    warn_if_unbounded(pairs, method, "pair")
    if null == "auto":
        null = "shift" if n and _needs_shifts(x, y) else "shuffle"
    of_shuffled = np.zeros(0)
    if n:
        source = _shuffles(x, y, shifts=null == "shift")
        identity = x, y, null
        draws = SourceDraws(lambda _: source, n_rows=1, n=n, key=key, draw_bytes=source.draw_bytes, identity=identity)
        of_shuffled = Ensemble(draws, recipes, settings, RunOptions(progress, checkpoint)).run()[method].ravel()
    return MutualInformation(method, (of_margins - of_pairs) / unit, (of_margins - of_shuffled) / unit, null, base)
