from pathlib import Path

import chex
import jax
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.stats

import jaxrel as jr
from jaxrel.runtime.device import Accelerator, emulating

TRAINS = {"2": [0.5, 0.7, 2.25], "10": [0.1, 1.5]}


def curve(ticks, n_ticks, n_bins):
    per_tick = np.bincount(ticks, minlength=n_ticks)
    points = []
    for n in n_bins:
        counts = np.add.reduceat(per_tick, [part[0] for part in np.array_split(range(n_ticks), n)])
        points.append([scipy.stats.entropy(x) for x in (counts, np.bincount(counts, counts))])
    return np.array(points) / np.log(len(ticks))


@pytest.mark.quick
@pytest.mark.parametrize(("n_spikes", "n_ticks"), [(2, 3), (31, 50), (32, 700), (33, 40), (700, 900), (4095, 300)])
def test_curve_equals_summing_ticks_into_bins(n_spikes, n_ticks):
    rng = np.random.default_rng(n_spikes)
    ticks = rng.choice(n_ticks, n_spikes, p=rng.dirichlet(np.full(n_ticks, 0.3)))
    times = np.append(5 + ticks * 0.01, [4.9, 99])  # unsorted, on the very edges, and two outside
    result = jr.multiscale_relevance(times, 5, 5 + n_ticks * 0.01)
    points = curve(ticks, n_ticks, result.n_bins)
    assert (result.n_spikes, result.n_bins[-1]) == (n_spikes, n_ticks)
    np.testing.assert_allclose(np.column_stack([result.resolution, result.relevance]), points, atol=1e-12)
    x, y = np.array(sorted([(0, 0), (1, 0), *map(tuple, points.round(11))])).T
    assert result.area == pytest.approx(np.trapezoid(y, x), abs=1e-9)


def test_one_trace_of_the_kernel_takes_any_number_of_spikes_in_32_bits(unoptimised):
    ticks = np.sort(np.random.default_rng(0).integers(0, 500, 64))
    n_bins = np.array([3, 40, 500])
    kernel = jax.jit(chex.assert_max_traces(jr.kernels.multiscale_curve, n=1))
    for n_spikes in 64, 40:
        result = kernel(ticks, n_spikes, n_ticks=500, n_bins=n_bins)
        chex.assert_shape(list(result), [(3,), (3,), ()])
        np.testing.assert_allclose(np.column_stack(result[:2]), curve(ticks[:n_spikes], 500, n_bins), atol=1e-5)


def test_a_32_bit_device_counts_ticks_up_to_its_limit_and_refuses_more(unoptimised):
    times = np.random.default_rng(0).exponential(size=500).cumsum()
    span = np.ptp(times)
    expected = jr.multiscale_relevance(times, tick=span / (2**31 - 2))
    with emulating(Accelerator("tpu", 2**30)):
        found = jr.multiscale_relevance(times, tick=span / (2**31 - 2))
        with pytest.raises(ValueError, match="32 bits"):
            jr.multiscale_relevance(times, tick=span / 2**32)
        with pytest.raises(ValueError, match="with null trains"):
            jr.multiscale_relevance(times, tick=span / 2**25, n_null=1)
    np.testing.assert_allclose(found.relevance, expected.relevance, atol=1e-6)
    assert found.area == pytest.approx(expected.area, abs=1e-5)


def test_long_null_trains_are_sorted_and_uniform_in_32_bits(unoptimised):
    draw = jax.jit(jr.kernels.uniform_ticks, static_argnames="size")
    ticks = draw(jax.random.key(0), n_spikes=2**17 - 1, duration=2.0**24, size=2**17)
    chex.assert_shape(ticks, (2**17,))
    assert np.diff(ticks).min() >= 0
    assert scipy.stats.kstest(np.asarray(ticks[:-1]) / 2**24, "uniform").pvalue > 0.01


def test_grid_cells_match_the_authors_code(data, unoptimised):
    spikes = jr.read_spikes(data("gridcells/flekken_spikes.npz"))
    expected = pd.read_csv(Path(__file__).parents[1] / "reference/multiscale_relevance.csv", index_col=0)  # rcubero/MSR
    trains = dict(zip(spikes.units, spikes.trains, strict=True))
    found = jr.multiscale_relevance({unit: trains[unit] for unit in expected.index}, 0, 1252.920804).to_frame()
    np.testing.assert_allclose(found.set_index("unit"), expected, rtol=0, atol=1e-12)
    np.testing.assert_array_equal(jr.read_spikes(data("gridcells/original/BEN_T01C1.mat")).trains[0], spikes.trains[0])


def test_null_has_the_law_of_uniform_trains_and_bursts_stand_out():
    rng = np.random.default_rng(0)
    bursts = rng.uniform(0, 9, 80).repeat(np.arange(1, 81)) + rng.exponential(0.02, 3240)
    times = rng.uniform(0, 10, (300, 3240))
    result = jr.multiscale_relevance({"bursts": bursts}, 0, 10, n_null=300)
    uniform = jr.multiscale_relevance(times, 0, 10)
    assert scipy.stats.ks_2samp(result.null_area[0], uniform.area).pvalue > 0.01
    assert result.z_score[0] > 4
    np.testing.assert_array_equal(jr.multiscale_relevance(bursts, 0, 10, n_null=5).null_area, result.null_area[0, :5])


def test_a_finished_checkpoint_keeps_its_nulls_and_extends_to_a_fresh_run(tmp_path):
    rng = np.random.default_rng(0)
    trains = [rng.uniform(0, 10, 300), [], rng.uniform(0, 10, 200)]
    path = tmp_path / "nulls.npz"
    with pytest.warns(RuntimeWarning, match="empty"):
        fresh, _ = (jr.multiscale_relevance(trains, n_null=n, checkpoint=file) for n, file in ((9, None), (4, path)))
    with np.load(path) as saved:
        arrays = dict(saved)
    np.savez(path, **arrays | {"state_0": arrays["state_0"] + 1})  # so that computing them again would show
    with pytest.warns(RuntimeWarning, match="empty"):
        extended = jr.multiscale_relevance(trains, n_null=9, checkpoint=path)
    np.testing.assert_array_equal(extended.null_area, fresh.null_area + (np.arange(9) < 4))
    trains[1] = [1, 2]
    with pytest.raises(ValueError, match="other inputs or settings"):
        jr.multiscale_relevance(trains, n_null=9, checkpoint=path)


def test_an_empty_train_is_named_and_spoils_no_other():
    with pytest.warns(RuntimeWarning, match="'silent' are empty"):
        result = jr.multiscale_relevance({"silent": [], **TRAINS}, 0, 3)
    np.testing.assert_array_equal(result.area, [np.nan, *jr.multiscale_relevance(TRAINS, 0, 3).area])


@pytest.mark.quick
@pytest.mark.parametrize(
    ("trains", "options", "cause"),
    [
        ([], {"start": 0, "stop": 1}, "empty"),
        ([[0.1, np.nan]], {}, "unit 0 has the time nan"),
        (TRAINS, {"start": 3, "stop": 1}, "must come after"),
        (TRAINS, {"tick": 0}, "tick must be above 0"),
        (TRAINS, {"tick": 5}, "another tick"),
        (TRAINS, {"n_null": 10**9}, "Lower n_null"),
        (pl.DataFrame({"unit": [1, 2], "time": [0.5, 0.7]}), {}, "a list of arrays of times"),
    ],
)
def test_bad_input_names_the_cause(trains, options, cause):
    with pytest.raises(ValueError, match=cause):
        jr.multiscale_relevance(trains, **options)
