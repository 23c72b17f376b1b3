"""Which samples a comparison takes, at which size, and their statistics at that size."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import jax
import numpy as np

from jaxrel.analysis.comparing.design import Design
from jaxrel.analysis.comparing.filtered import filtered_size
from jaxrel.analysis.comparing.permutations import noise_share
from jaxrel.analysis.comparing.rarefaction import (
    COVERAGE_ROUNDING,
    Coverage,
    check_coverage,
    own_coverage,
    sizes_at,
    subsamples,
)
from jaxrel.analysis.comparing.variables import Column
from jaxrel.analysis.engine.ensembles import Ensemble, RunOptions
from jaxrel.analysis.engine.statistics import NAMED, Statistics
from jaxrel.analysis.estimators.unseen import least_count
from jaxrel.analysis.inputs.batch import Batch
from jaxrel.analysis.inputs.options import Seed, whole_number
from jaxrel.kernels.comparing.subsample_means import rarefied_means
from jaxrel.records.spectrum import Spectrum
from jaxrel.records.types import Base
from jaxrel.runtime.chunks import map_rows
from jaxrel.runtime.device import program

_SHALLOW = 4  # by default, a sample this many times smaller than is typical does not set the size for all
_RESAMPLES = 100, 200, 400, 800, 1600, 3200
_NOISE = 0.05  # standard errors by which other subsamples may move a difference
_EXACT = {NAMED["n_states"]: 0, NAMED["hill_0"]: 0, NAMED["resolution"]: 1}  # places in `rarefied_means`
_FLOATS_PER_CLASS = 512  # for `rarefied_means`

_means_program = program(lambda spectra, size: jax.vmap(rarefied_means)(spectra, size))


def usual_size(sample_size: np.ndarray, labels: np.ndarray) -> int:
    """The smallest size, apart from samples under a quarter of the median of the shallowest group."""
    typical = min(np.quantile(sample_size[labels == label], 0.5, method="lower") for label in np.unique(labels))
    return int(sample_size[sample_size >= typical / _SHALLOW].min())


class Choice(NamedTuple):
    """Which samples are compared, and at which size."""

    rows: np.ndarray
    size: np.ndarray | int
    """Common to all, or each one's at a common `coverage`."""
    coverage: float | None
    reasons: dict[int, str]
    """Why each of the other rows is left out."""
    least_count: int
    """That of the table's filter, after which sizes are counted."""


def choose(batch: Batch, labels: np.ndarray, columns: Sequence[Column], size: int | None, coverage: Coverage) -> Choice:
    """The samples that have a value in all `columns`, and are large enough. `labels` number their groups."""
    cut = least_count(batch)
    own = filtered_size(batch.spectrum, cut)
    is_kept = np.ones(batch.n_rows, bool)
    reasons = {}

    def leave_out(unfit: np.ndarray, reason: Callable[[int], str]) -> None:
        reasons.update({row: reason(row) for row in np.flatnonzero(is_kept & unfit).tolist()})
        is_kept[unfit] = False

    leave_out(own == 0, lambda _: "it is empty")
    for column in columns:
        leave_out(column.absent, lambda _, name=column.name: f"it has no {name}")  # type: ignore[misc]
    if not is_kept.any():
        raise ValueError(f"no sample is left to compare; the first is left out as {reasons[0]}")
    if coverage is not None:
        check_coverage(coverage, size)
    least = usual_size(own[is_kept], labels[is_kept]) if size is None else whole_number("size", size, 1)
    if coverage in (None, "common"):
        leave_out(own < min(least, 2**62), lambda row: f"its size is {own[row]:,}, below {least:,}")
    if coverage is None:
        return Choice(np.flatnonzero(is_kept), least, None, reasons, cut)
    covered = own_coverage(batch)
    reached = float(covered[is_kept & (covered > 0)].min(initial=1) if coverage == "common" else coverage)
    is_short = covered < reached - COVERAGE_ROUNDING
    leave_out(is_short, lambda row: f"its coverage is {covered[row]:z.4f}, below {reached:.4f}")
    return Choice(np.flatnonzero(is_kept), sizes_at(batch, reached)[is_kept], reached, reasons, cut)


class Rarefied(NamedTuple):
    """A statistic of each chosen sample."""

    values: np.ndarray
    base: Base
    n_resamples: int | None
    """None for the exact mean over all subsamples."""


def _exact(batch: Batch, choice: Choice, sizes: np.ndarray, ensemble: Ensemble) -> dict[str, Rarefied]:
    spectra = Spectrum(*(field[choice.rows] for field in batch.padded()))
    item_bytes = 8 * _FLOATS_PER_CLASS * spectra.frequency.shape[1]
    means = map_rows(lambda chunk: _means_program(*chunk), (spectra, sizes), item_bytes, "samples", progress=False)
    found = {}
    for name, recipe in ensemble.recipes.items():
        divisor = ensemble.units.divisor(recipe)
        found[name] = Rarefied(
            means[_EXACT[recipe]] / (1 if divisor is None else divisor), ensemble.base_of(name), None
        )
    return found


def _drawn(batch: Batch, choice: Choice, ensemble: Ensemble) -> dict[str, np.ndarray]:
    drawn = ensemble.run()
    for name, subsampled in drawn.items():
        if (undefined := ~np.isfinite(subsampled).all(axis=1)).any():
            where = batch.called(np.isin(np.arange(batch.n_rows), choice.rows[undefined]))
            raise ValueError(f"{where} subsamples on which {name} is not finite; raise the size or choose another")
    return drawn


def rarefied(
    batch: Batch,
    choice: Choice,
    design: Design,
    statistic: Statistics,
    *,
    n_resamples: int | None,
    seed: Seed,
    prior: float,
    n_states: int | None,
    base: Base,
    options: RunOptions,
) -> dict[str, Rarefied]:
    """Each statistic's mean over `n_resamples` subsamples.

    By default it stands for the mean over all subsamples, and so has no seed. It is then exact if there is a formula,
    and otherwise from enough subsamples to leave the contrasts as good as still.
    """
    sizes = np.full(len(choice.rows), choice.size)
    ensemble_of = partial(
        subsamples,
        batch,
        choice.rows,
        sizes,
        statistic,
        least=choice.least_count,
        prior=prior,
        n_states=n_states,
        base=base,
        options=options,
    )
    ensemble = ensemble_of(_RESAMPLES[0], 0) if n_resamples is None else ensemble_of(n_resamples, seed)
    if n_resamples is None and choice.least_count == 1 and all(map(_EXACT.__contains__, ensemble.recipes.values())):
        return _exact(batch, choice, sizes, ensemble)
    if n_resamples is None:
        # A checkpoint may hold more subsamples than this trial asks for.
        drawn = _drawn(batch, choice, replace(ensemble, options=replace(options, checkpoint=None)))
        needed = max(noise_share(subsampled, design) for subsampled in drawn.values()) / _NOISE**2
        n = next((n for n in _RESAMPLES if n >= needed), _RESAMPLES[-1])
        if n > _RESAMPLES[0] or options.checkpoint:
            drawn = _drawn(batch, choice, ensemble_of(n, 0))
    else:
        drawn = _drawn(batch, choice, ensemble)
    return {name: Rarefied(x.mean(axis=1), ensemble.base_of(name), x.shape[1]) for name, x in drawn.items()}
