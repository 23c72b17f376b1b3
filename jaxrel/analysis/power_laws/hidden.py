"""Zipf's law from hidden variables."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import jax
import numpy as np

from jaxrel import kernels
from jaxrel.analysis.counting.tallies import paired_codes
from jaxrel.analysis.inputs.containers import unmasked
from jaxrel.analysis.inputs.observations import Missing
from jaxrel.analysis.inputs.options import Seed, key_of, real_number, whole_number
from jaxrel.kernels.numerics.sizes import bucket, pad_to
from jaxrel.kernels.power_laws.hidden import N_NODES
from jaxrel.records.power_laws import HiddenFieldSample
from jaxrel.runtime.chunks import width
from jaxrel.runtime.device import program, scope
from jaxrel.runtime.keys import replicate

MAX_SPINS = 2**28
_BLOCK_SPINS = 2**15  # drawn at a time, so that one program serves every sample size


def _spin_block(n_spins: int, key: jax.Array, field: tuple[float, float]) -> tuple[jax.Array, ...]:
    spins, fields = kernels.hidden_field_spins(key, _BLOCK_SPINS // n_spins, n_spins, *field)
    return spins, fields, (spins > 0).sum(axis=1, dtype="int32")


@cache
def _spin_blocks(n_spins: int) -> Callable[[jax.Array, tuple[float, float]], tuple[jax.Array, ...]]:
    return partial(_spin_block, n_spins)


def hidden_field_spins(
    sample_size: int, n_spins: int, mean: float = 0.0, scale: float = 1.0, seed: Seed = 0
) -> HiddenFieldSample:
    """Rows of -1 and +1 with no couplings, whose patterns still approach Zipf's law as `n_spins` grows.

    Each row has its own normal field h, of this `mean` and `scale`. Given h, each spin is +1 with odds exp(2h).
    """
    size, n = whole_number("sample_size", sample_size, 1), whole_number("n_spins", n_spins, 1)
    mean, scale, key = real_number("mean", mean), real_number("scale", scale), key_of(seed)
    if scale < 0:
        raise ValueError(f"scale must be 0 or more, not {scale}")
    if size * n > MAX_SPINS or n > 10**4:
        raise ValueError(
            f"{size:,} rows of {n:,} spins would need {size * (2 * n + 32) / 2**30:,.1f} GiB;"
            f" the limits are {MAX_SPINS:,} in all and 10,000 in a row"
        )
    blocks = replicate(_spin_blocks(n), key, (mean, scale), -(-size // (_BLOCK_SPINS // n)), 16 * _BLOCK_SPINS)
    spins, field, n_up = (x.reshape(-1, *x.shape[2:])[:size] for x in blocks)
    with scope():
        log_probability = np.asarray(_log_probability(n, mean, scale, width(n + 1, 32 * N_NODES)))
    return HiddenFieldSample(spins, field, log_probability.take(n_up))


def explained_variance(
    samples: Any, covariate: Any, log_probability: Any = None, *, missing: Missing = "raise"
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
    elif (
        np.shape(log_probability) != kept.shape
        or not np.isfinite(values := unmasked(log_probability, "log_probability", float)[kept]).all()
    ):
        raise ValueError(f"log_probability must be one finite number for each of the {len(kept):,} observations")
    if group.max() + 1 == len(group):
        raise ValueError("no value of the covariate repeats; bin it, for example with numpy.digitize")
    if np.ptp(values) == 0:
        raise ValueError("log p is the same for every observation, so it has no variance to explain")
    size = bucket(len(group), 4096, 1 if len(group) < 2**20 else 4)
    padded = pad_to(values, size), pad_to(group, size, dtype=np.int32), pad_to(np.ones(len(group), bool), size)
    with scope():
        return float(_explained(*padded, 4096 if group.max() < 4096 else size))


_log_probability = program(kernels.hidden_field_log_probability, "n_spins", "width")
_explained = program(kernels.explained_share, "n_groups")
