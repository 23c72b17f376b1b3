"""The supported partition of dependent observations, whose counts vary more than those of independent ones."""

from collections.abc import Mapping
from typing import NamedTuple

import jax
import numpy as np

from jaxrel import kernels
from jaxrel.analysis.comparing.permutations import student_quantile
from jaxrel.analysis.dependence.blocks import block_table, overdispersion
from jaxrel.analysis.dependence.order import series_of
from jaxrel.analysis.engine.statistics import LEVELS, Recipe, Settings, SpectrumContext, evaluate
from jaxrel.analysis.inputs.batch import Batch
from jaxrel.analysis.inputs.counts import as_batch
from jaxrel.kernels.partitions.supported import SUPPORTED_BAND, log_odds

_LEVEL = 0.95  # at which Student's allowance is made for a dispersion that rests on few stretches


class Supported(NamedTuple):
    """The supported partition of each sample's classes."""

    partition: kernels.PartitionResult
    log_odds: np.ndarray
    dispersion: np.ndarray


def _with_odds(x: SpectrumContext) -> tuple[kernels.PartitionResult, jax.Array]:
    return x.supported, log_odds(x.spectrum, x.supported.labels, x.settings.dispersion)


_SEARCH = Recipe(_with_odds, searches=True, band=SUPPORTED_BAND)


def _search(batch: Batch, dispersion: float, progress: bool | None = False) -> Supported:
    partition, odds = evaluate(batch, _SEARCH, Settings(dispersion=dispersion), progress)
    return Supported(partition, odds, np.full(batch.n_rows, dispersion))


def dispersion_of_totals(table: np.ndarray, labels: np.ndarray) -> float:
    """How much the blocks' totals vary between the stretches of a `table` of counts `(stretches, states)`.

    It is Pearson's statistic per degree of freedom, raised where those are few; 1 where there are none.
    """
    totals = np.array([np.bincount(labels, stretch) for stretch in table])
    degrees_of_freedom = (totals.shape[0] - 1) * (totals.shape[1] - 1)
    if not degrees_of_freedom:
        return 1.0
    expected = np.outer(totals.sum(axis=1), totals.sum(axis=0)) / totals.sum()
    pearson = np.sum((totals - expected) ** 2 / expected)
    allowance = student_quantile(_LEVEL, degrees_of_freedom) / student_quantile(_LEVEL, np.inf)
    return float(pearson / degrees_of_freedom * allowance**2)


def _tempered(sample: Batch, table: np.ndarray, dispersion: float) -> Supported:
    """Raise the `dispersion` of one sample until it covers that of the blocks which it leaves.

    States that rise and fall together vary far more as a group than one by one, and the search finds just such groups.
    The dispersion only rises, and each partition gives one value, so the rounds end.
    """
    class_of_state = np.searchsorted(sample.sample(0).frequency, table.sum(axis=0))
    while True:
        found = _search(sample, dispersion)
        of_blocks = dispersion_of_totals(table, np.take(found.partition.labels, class_of_state))
        if of_blocks <= dispersion:
            return found
        dispersion = of_blocks


def tempered_search(batch: Batch, progress: bool | None = None) -> Supported:
    """Search every sample, and allow for the order of those that are dependent."""
    found = jax.tree.map(np.array, _search(batch, 1.0, progress))
    of_states = overdispersion(batch)
    for row, series in series_of(batch).items():
        sample = as_batch(batch.sample(row), "supported_partition")
        n_classes = sample.spectrum.frequency.shape[1]
        tempered = _tempered(sample, block_table(series), float(of_states[row]))
        for whole, part in zip(jax.tree.leaves(found), jax.tree.leaves(tempered), strict=True):
            if whole.ndim == 1:
                whole[row] = part[0]
            else:
                whole[row, :n_classes] = part[0, :n_classes]
    return found


def _counts_levels(recipes: Mapping[str, Recipe]) -> bool:
    return any(recipe in LEVELS.values() for recipe in recipes.values())


def warn_if_untempered(batch: Batch, recipes: Mapping[str, Recipe], stacklevel: int) -> None:
    """Warn that an ensemble is about to find the supported partitions of dependent rows as if they were not."""
    if _counts_levels(recipes):
        problem = (
            "dependent observations, but here the supported partition takes them as independent, and so finds too many"
            " levels; only supported_partition and the bootstrap of a lone sample allow for their order"
        )
        batch.warn(list(series_of(batch)), problem, stacklevel + 1)


def resample_dispersion(batch: Batch, recipes: Mapping[str, Recipe]) -> float:
    """The one dispersion for all resamples of a bootstrap: that of a lone sample's own supported partition."""
    if batch.n_rows == 1 and _counts_levels(recipes) and series_of(batch):
        return float(tempered_search(batch).dispersion[0])
    warn_if_untempered(batch, recipes, stacklevel=4)
    return 1.0
