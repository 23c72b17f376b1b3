"""Zipf's law from hidden variables."""

from functools import partial

import jax
import numpy as np
from numpy.typing import ArrayLike

from jaxrel import kernels
from jaxrel.analysis.counting.tallies import paired_codes
from jaxrel.analysis.inputs.containers import unmasked
from jaxrel.analysis.inputs.observations import Missing, Observations
from jaxrel.analysis.inputs.options import Seed, check_size, key_of, real_number, whole_number
from jaxrel.kernels.numerics.sizes import bucket, pad_to
from jaxrel.kernels.power_laws.hidden import N_NODES
from jaxrel.records.power_laws import HiddenFieldSample
from jaxrel.runtime.chunks import map_rows, width
from jaxrel.runtime.device import program, scope
from jaxrel.runtime.keys import replicate_keys

MAX_SPINS = 2**28
MAX_ROW_SPINS = 10**4
_BLOCK_SPINS = 2**15  # drawn at a time, so that one program serves every sample size


def _blocks(key: jax.Array, mean: float, scale: float, n_spins: int, numbers: jax.Array) -> tuple[jax.Array, ...]:
    draw = jax.vmap(lambda key: kernels.hidden_field_spins(key, _BLOCK_SPINS // n_spins, n_spins, mean, scale))
    spins, fields = draw(replicate_keys(key, 0, numbers))
    return spins, fields, (spins > 0).sum(axis=-1, dtype="int32")


_blocks_program = program(_blocks, "n_spins")
_log_probability = program(kernels.hidden_field_log_probability, "n_spins", "width")
_explained = program(kernels.explained_share, "n_groups")


def hidden_field_spins(
    sample_size: int,
    n_spins: int,
    mean: float = 0.0,
    scale: float = 1.0,
    seed: Seed = 0,
    *,
    progress: bool | None = None,
) -> HiddenFieldSample:
    """Rows of -1 and +1 with no couplings, whose patterns still approach Zipf's law as `n_spins` grows.

    Each row has its own normal field h, of this `mean` and `scale`. Given h, each spin is +1 with odds exp(2h).
    Returns the `spins`, and each row's `field` and exact `log_probability`.
    """
    size = whole_number("sample_size", sample_size, 1)
    n_spins = whole_number("n_spins", n_spins, 1)
    mean = real_number("mean", mean)
    scale = real_number("scale", scale)
    if scale < 0:
        raise ValueError(f"scale must be 0 or more, not {scale}")
    if n_spins > MAX_ROW_SPINS:
        raise ValueError(f"n_spins is {n_spins:,}; the limit is {MAX_ROW_SPINS:,}")
    check_size(size * n_spins, "spins", limit=MAX_SPINS, n_bytes=size * (2 * n_spins + 32), remedy="Lower sample_size")
    n_blocks = -(-size // (_BLOCK_SPINS // n_spins))
    draw = partial(_blocks_program, key_of(seed), mean, scale, n_spins)
    blocks = map_rows(draw, np.arange(n_blocks), 16 * _BLOCK_SPINS, "blocks of spins", progress)
    spins, field, n_up = (x.reshape(-1, *x.shape[2:])[:size] for x in blocks)
    with scope():
        log_probability = np.asarray(_log_probability(n_spins, mean, scale, width(n_spins + 1, 32 * N_NODES)))
    return HiddenFieldSample(spins, field, log_probability.take(n_up))


def explained_variance(
    samples: Observations,
    covariate: Observations,
    log_probability: ArrayLike | None = None,
    *,
    missing: Missing = "raise",
) -> float:
    """The share of the variance of log p that a covariate explains (Aitchison, Corradi & Latham 2016).

    Near 1, the breadth of the distribution comes from mixing narrow ones over the covariate's values. The variances
    are unbiased, so an unrelated covariate gives about 0, and may give less.

    Args:
        samples: Observations, in any form that `count` takes.
        covariate: A label for each, such as a time within a repeated stimulus. Bin a continuous one first.
        log_probability: log p of each observation, if you have a model. By default it is the log of its state's
            frequency, which cannot tell rare states apart and so understates their share of the variance.
        missing: What to do with a pair that has a missing value, as in `count`.
    """
    state, group, kept = paired_codes(samples, covariate, missing)
    if log_probability is None:
        values = np.log(np.bincount(state)).take(state)
    else:
        given = unmasked(log_probability, "log_probability", float)
        if given.shape != kept.shape or not np.isfinite(values := given[kept]).all():
            raise ValueError(f"log_probability must be one finite number for each of the {len(kept):,} observations")
    if group.max() + 1 == len(group):
        raise ValueError("no value of the covariate repeats; bin it, for example with numpy.digitize")
    if np.ptp(values) == 0:
        raise ValueError("log p is the same for every observation, so it has no variance to explain")
    size = bucket(len(group), 4096, 1 if len(group) < 2**20 else 4)
    padded = pad_to(values, size), pad_to(group, size, dtype=np.int32), pad_to(np.ones(len(group), bool), size)
    with scope():
        return float(_explained(*padded, 4096 if group.max() < 4096 else size))
