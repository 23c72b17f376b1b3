"""Synthetic data sets, and the p-value that rests on them. Sizes are fixed, so that the tests share programs."""

from dataclasses import replace

import chex
import jax
import numpy as np
import pytest
from scipy import special, stats

import jaxrel as jr
from jaxrel import kernels
from jaxrel.runtime import chunks

WIDE = np.random.default_rng(1).zipf(1.6, 110)
planned = kernels.power_law_sampler


@pytest.fixture
def set_sizes(monkeypatch):
    def set_sizes(room=64, n_classes=64):
        sizes = {"n_near": 64, "room": room, "n_classes": n_classes}
        monkeypatch.setattr(kernels, "power_law_sampler", lambda *fit: replace(planned(*fit), **sizes))

    chunk_size = chunks.chunk_size
    monkeypatch.setattr(chunks, "chunk_size", lambda *args, **options: min(chunk_size(*args, **options), 64))
    set_sizes()
    return set_sizes


@jax.jit
@chex.assert_max_traces(n=1)
def draw_many(sampler):
    return jax.vmap(kernels.draw_power_law, (0, None))(jax.random.split(jax.random.key(0), 3000), sampler)


@pytest.mark.parametrize(("exponent", "minimum"), [(1.4, 3), (2.5, 500)])
def test_synthetic_data_mix_the_body_with_the_exact_law(exponent, minimum, x64):
    sampler = kernels.power_law_sampler(jr.spectrum([1] * 30 + [2] * 10 + [minimum] * 60), exponent, minimum)
    value, weight = jax.device_get(draw_many(replace(sampler, room=128, n_classes=128)))
    chex.assert_shape([value, weight], (3000, 128))
    assert (weight.sum(1) == 100).all()
    assert np.sum(weight * (value >= minimum + sampler.n_near), axis=1).max() <= sampler.room
    assert np.count_nonzero(weight, axis=1).max() <= sampler.n_classes
    edges = np.unique(np.r_[minimum + np.array([0, 1, 2, 63, 64, 65, 66]), minimum * 3 ** np.arange(6)])
    survival = np.r_[1, 0.7, 0.6 * special.zeta(exponent, edges) / special.zeta(exponent, minimum), 0]
    seen = np.histogram(value, np.r_[1, 2, edges, np.inf], weights=weight)[0]
    assert stats.chisquare(seen, -np.diff(survival) * 300_000).pvalue > 1e-4


def test_the_p_value_of_a_true_power_law_is_uniform(set_sizes):
    rng = np.random.default_rng(1)
    p = jr.fit_power_law(rng.zipf(3, (40, 100)), 1, 63).p_value
    assert stats.kstest(p - rng.random(40) / 64, "uniform").pvalue > 1e-3


def test_a_geometric_law_is_rejected(set_sizes):
    assert jr.fit_power_law(np.random.default_rng(1).geometric(0.2, 150), 1, 63).p_value == 1 / 64


def test_a_data_set_that_overflows_is_drawn_again_with_more_room(set_sizes, monkeypatch):
    expected = jr.fit_power_law(WIDE, n_resamples=63).synthetic_distances
    widened = []
    wider = kernels.PowerLawSampler.wider
    monkeypatch.setattr(kernels.PowerLawSampler, "wider", lambda sampler: widened.append(sampler) or wider(sampler))
    set_sizes(room=32, n_classes=32)
    np.testing.assert_allclose(jr.fit_power_law(WIDE, n_resamples=63).synthetic_distances, expected, rtol=1e-10)
    assert widened


def test_a_checkpoint_keeps_its_data_sets_and_extends_to_a_fresh_run(set_sizes, tmp_path):
    path = tmp_path / "run.npz"
    batch = [WIDE, np.minimum(WIDE, 50)]
    jr.fit_power_law(batch, n_resamples=20, checkpoint=path)
    with np.load(path) as stored:
        arrays = dict(stored)
    np.savez(path, **arrays | {"state_0": arrays["state_0"] + 1000})
    extended = jr.fit_power_law(batch, n_resamples=63, checkpoint=path).synthetic_distances
    fresh = jr.fit_power_law(batch, n_resamples=63).synthetic_distances
    np.testing.assert_allclose(extended, fresh + 1000 * (np.arange(63) < 20), rtol=1e-12)


@pytest.mark.parametrize("change", [{"values": WIDE[1:]}, {"minimum": 1}, {"seed": 1}])
def test_the_checkpoint_of_another_fit_is_refused(change, set_sizes, tmp_path):
    job = {"values": WIDE, "n_resamples": 20, "checkpoint": tmp_path / "run.npz"}
    jr.fit_power_law(**job)
    with pytest.raises(ValueError, match="other inputs or settings"):
        jr.fit_power_law(**job | change)
