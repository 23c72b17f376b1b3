"""The states that a sample missed, and whether its rarest ones were filtered out."""

from functools import partial

import jax
import numpy as np

from jaxrel import kernels
from jaxrel.analysis.dependence.bursts import bursts_of, explain_few_singletons
from jaxrel.analysis.dependence.intervals import isolated_share
from jaxrel.analysis.dependence.order import series_of
from jaxrel.analysis.engine.statistics import NAMED, Recipe, Settings, SpectrumContext, evaluate
from jaxrel.analysis.inputs.batch import Batch
from jaxrel.analysis.inputs.counts import Counts, as_batch
from jaxrel.analysis.inputs.options import MAX_SAMPLE_SIZE, check_prior, one_of, real_number
from jaxrel.analysis.partitions.optimal import SEARCHES, Method
from jaxrel.kernels.estimators.unseen import looks_filtered, states_cut
from jaxrel.records.dependence import Series
from jaxrel.records.estimators import UnseenStates
from jaxrel.records.spectrum import Spectrum
from jaxrel.records.types import BySample

_POOLED = Recipe(lambda x: (looks_filtered(x.spectrum), states_cut(x.spectrum)), floats_per_class=96)
_TOLERATED = 0.35  # standard errors of a sample's number of singletons
_RAREST = 3  # the lowest sums of a column, from which each sample's share of the removed states is judged
_STRAY = 0.1  # singletons for each doubleton that may be left in a filtered table, as by merging paired reads
# So many cells are expected just below a table's lowest count, and none is there. The estimate is noisy, so it must be
# far more for a count that few pipelines cut at.
_MISSED_SINGLETONS = 3
_MISSED_OTHERS = 15


def least_count(batch: Batch) -> int:
    """The count below which every cell of a table was set to zero, as by a denoiser; 1 if there was no such filter.

    All cells together are counts with a mixture of rates, as one sample's are, and so take the same test. A table that
    has no singleton only because its few states are all common is not filtered.
    """
    frequency, multiplicity = batch.spectrum
    ones, twos = (multiplicity[frequency == count].sum(dtype=float) for count in (1, 2))
    if batch.n_rows < 2 or ones > _STRAY * twos or not multiplicity.any() or series_of(batch):
        return 1
    distinct = {row.tobytes(): row for row in np.hstack(batch.spectrum)}  # copies add no evidence
    cells = Spectrum(*(field.ravel() for field in np.hsplit(np.array(list(distinct.values())), 2)))
    pooled = as_batch(cells, "looks_filtered", limit_sum=False)
    (filtered,), (n_cut,) = evaluate(pooled, _POOLED)
    lowest = max(int(pooled.spectrum.frequency[0, 0]), 2)
    lacks_some = not ones and n_cut >= (_MISSED_SINGLETONS if lowest == 2 else _MISSED_OTHERS)
    return lowest if filtered or lacks_some else 1


def filtered_together(batch: Batch) -> np.ndarray:
    """Which samples the table as a whole shows to be filtered: all if its cells were, or some if its columns were."""
    return batch.spectrum.valid if least_count(batch) > 1 else _lost_columns(batch)


def _lost_columns(batch: Batch) -> np.ndarray:
    """Which samples of a table lost a telling share of their singletons when its rarest columns were removed.

    Only a DataFrame says that its rows share their states. The sum of random samples is a random sample too.
    """
    none = np.zeros(batch.n_rows, bool)
    if not batch.is_frame or batch.n_rows < 2:
        return none
    counts = batch.stored
    pooled = counts.sum(axis=0, dtype=float)
    if (pooled == 1).any() or not 0 < pooled.sum() <= MAX_SAMPLE_SIZE:
        return none
    filtered, n_cut = evaluate(as_batch(pooled, "looks_filtered"), _POOLED)
    # Columns of ranks, and copies of a sample, leave no singletons in the sum either.
    if not filtered[0] or not (counts[:, 1:] > counts[:, :-1]).sum() or _copies_explain(batch):
        return none
    rarest = counts[:, pooled < pooled[pooled > 0].min() + _RAREST].sum(axis=1)
    return n_cut[0] * rarest / rarest.sum() > _TOLERATED * np.sqrt((counts == 1).sum(axis=1) + 1)


def _copies_explain(batch: Batch) -> bool:
    from scipy.sparse import csr_array

    rows = csr_array(batch.stored)
    entries = zip(*(np.split(part, rows.indptr[1:-1]) for part in (rows.indices, rows.data)), strict=True)
    distinct = list({(at.tobytes(), counts.tobytes()): row for row, (at, counts) in enumerate(entries)}.values())
    return len(distinct) < 2 or bool(np.any(rows[distinct].sum(axis=0) == 1))


MASS = Recipe(lambda x: (NAMED["unseen_mass"].compute(x), looks_filtered(x.spectrum)), floats_per_class=96)


def _only_bursty(series: Series) -> bool:
    """Whether bursts explain a series' lack of singletons, and the numbers of bursts do not look filtered in turn."""
    bursts = bursts_of(series)
    if not explain_few_singletons(bursts):
        return False
    _, filtered = evaluate(as_batch(np.bincount(bursts.state), "looks_filtered"), MASS)
    return not filtered[0]


def withheld(batch: Batch, filtered: np.ndarray, stacklevel: int) -> np.ndarray:
    """The rows that were `filtered`, with a warning. States that come in bursts are seldom singletons anyway."""
    filtered = filtered | filtered_together(batch)
    if filtered.any():
        filtered[[row for row, series in series_of(batch).items() if filtered[row] and _only_bursty(series)]] = False
    problem = (
        "far too few singletons for a random sample, as when rare states were filtered out or observations were"
        " duplicated; what rests on them, such as the unseen mass and the intervals, is withheld"
    )
    batch.warn(filtered, problem, stacklevel + 1)
    return filtered


def filtered_rows(batch: Batch) -> np.ndarray:
    """Which samples have lost their rarest states, with a warning if any have."""
    return withheld(batch, evaluate(batch, MASS)[1], stacklevel=4)


def unseen_mass(counts: Counts) -> BySample:
    """The Good-Turing estimate of the probability of all unseen states together: singletons over sample size.

    It is one number per sample, or NaN with a warning if singletons are far too few for a random sample. In a tally
    of dependent observations, a singleton is an observation whose state occurs only close by, in the same trial.
    """
    batch = as_batch(counts, "unseen_mass")
    return batch.named(checked_mass(batch))


def checked_mass(batch: Batch) -> np.ndarray:
    """`unseen_mass` of checked input."""
    mass, filtered = evaluate(batch, MASS)
    return mass_of(batch, mass, withheld(batch, filtered, stacklevel=3))


def mass_of(batch: Batch, mass: np.ndarray, filtered: np.ndarray) -> np.ndarray:
    """The unseen mass to report, from its value for independent observations."""
    mass = np.array(mass)
    for row, series in series_of(batch).items():
        mass[row] = isolated_share(series)
    return np.where(filtered, np.nan, mass)


def _unseen(search: Recipe, x: SpectrumContext) -> tuple[jax.Array, ...]:
    n_blocks = search.compute(x).n_blocks
    return kernels.unseen_block(x.spectrum, n_blocks, x.settings.prior)


_UNSEEN = {method: Recipe(partial(_unseen, search), searches=True) for method, search in SEARCHES.items()}


def unseen_states(
    counts: Counts,
    prior: float = 1.0,
    log_prior_odds: float = 0.0,
    method: Method = "exact",
    *,
    progress: bool | None = None,
) -> UnseenStates:
    """`UnseenStates`: whether Q* gains from a block of them, and the chance of a new state (eq. 19, 20; Good 1953).

    `log_prior_odds` is your prior belief that unseen states exist. The data alone always count against the block.
    Equation 20 falls as 1 / M whatever the sample looks like; to predict new states, use `good_turing`.
    """
    batch = as_batch(counts, "unseen_block")
    recipe = _UNSEEN[one_of("method", method, _UNSEEN)]
    log_prior_odds = real_number("log_prior_odds", log_prior_odds)
    change, discovery = map(batch.unflatten, evaluate(batch, recipe, Settings(check_prior(prior)), progress))
    return UnseenStates(change + log_prior_odds, discovery, batch.unflatten(checked_mass(batch)), batch.names)
