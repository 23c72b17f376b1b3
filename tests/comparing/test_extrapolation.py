import json
from fractions import Fraction
from functools import partial
from math import comb
from pathlib import Path

import chex
import jax
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import jaxrel as jr
from jaxrel import kernels, plot
from jaxrel.kernels.comparing.diversity import log_chance_missed
from jaxrel.kernels.comparing.subsample_means import resolution_terms
from tests.oracles.equality import assert_identical
from tests.oracles.extrapolation import expected, rarefied_resolution

pytestmark = pytest.mark.usefixtures("unoptimised")

# Nearly every call is of several samples at up to eight sizes, so that they share their programs.
INEXT = json.loads((Path(__file__).parents[1] / "reference/inext.json").read_text())["samples"]
COUNTS = {name: np.repeat(case["frequency"], case["multiplicity"]) for name, case in INEXT.items()}
SPIDERS = {name: COUNTS[name] for name in ("girdled", "logged")}
NAMES = ["hill_0", "hill_1", "hill_2", "coverage"]
ZIPF = jr.populations.zipf(1.2, 20_000)


def axes():
    return Figure().subplots()


def holds(result, truth):
    return (result.low <= truth) & (truth <= result.high)


@pytest.mark.parametrize("statistic", NAMES)
def test_rarefied_values_and_chaos_curve_are_inexts(statistic):
    for name, case in INEXT.items():
        for part in slice(6), slice(6, None):
            result = jr.extrapolate([COUNTS[name]] * 2, case["size"][part], statistic, method="chao")
            np.testing.assert_allclose(result.estimate[0], case[statistic][part], rtol=1e-7)


@pytest.mark.quick
def test_chao1_is_inexts_and_its_limit_lies_between_it_and_the_states_seen():
    bound = jr.richness_bound(COUNTS)
    np.testing.assert_allclose(bound.chao1, [case["chao1"] for case in INEXT.values()], atol=5e-4)
    assert np.all((bound.n_seen < bound.at_least) & (bound.at_least < bound.chao1))
    assert "lower bound" in plot.richness_bound(bound, axes()).get_xlabel()
    assert kernels.richness_bound(jr.spectrum([5, 2, 1, 1]))[0] == pytest.approx(4 + 8 / 9 * 2)


def test_the_mean_entropy_of_subsamples_is_the_plain_sum_on_both_sides_of_the_switch(bits):
    counts = np.array([1.0, 2, 39, 80, 81, 130, 400, 2267])
    mean = jax.jit(lambda size: resolution_terms(counts, size, counts.sum()).value.sum())
    for size in 1, 7, 53, 300, 1490, 2999, 3000:
        truth = rarefied_resolution(counts.astype(int), size)
        assert mean(float(size)) == pytest.approx(truth, abs=1e-7 if bits == 64 else 1e-5)


@pytest.mark.quick
def test_the_chance_to_miss_a_state_keeps_its_digits_at_any_size(x64):
    cases = [(0, 5, 9), (4, 5, 9), (30, 200, 10**4), (3, 2**52, 2**53 - 1), (2**52, 3, 2**53 - 1), (7, 1, 10**15)]
    exact = [Fraction(comb(n - max(a, b), min(a, b)), comb(n, min(a, b))) for a, b, n in cases]
    found = np.expm1(jax.jit(log_chance_missed)(*np.array(cases, float).T))
    np.testing.assert_allclose(found, [float(chance - 1) for chance in exact], rtol=1e-9)


@pytest.mark.parametrize("p", [ZIPF, jr.populations.lognormal(1, 800)], ids=["zipf", "lognormal"])
def test_intervals_hold_the_populations_values_and_estimates_are_near_them(p):
    sizes = [200, 2000, 4000, 20_000]
    samples = np.random.default_rng(0).multinomial(2000, p, 60)
    truths = [expected(p, size) for size in sizes]
    for name, result in jr.extrapolate(samples, sizes, NAMES).items():
        truth = np.array([at[name] for at in truths])
        assert holds(result, truth).mean(axis=0).min() >= 0.85, name
        np.testing.assert_allclose(np.median(result.estimate, axis=0), truth, rtol=0.06, err_msg=name)
        assert np.median(result.high / result.low, axis=0).max() < 2, name


def test_curves_rise_and_their_intervals_stay_open_at_the_samples_own_size():
    with pytest.warns(RuntimeWarning, match="only bounds"):
        results = jr.extrapolate(SPIDERS, [2, 100, 167, 168, 169, 1680, 1681, 10**12], NAMES)
    for name, result in results.items():
        assert np.all(np.diff(result.estimate) >= 0), name
        assert np.all((result.low < result.estimate) & (result.estimate <= result.high)), name
        np.testing.assert_allclose(result.high[0, 2:5], result.high[0, 3], rtol=0.01, err_msg=name)
    richness = results["hill_0"]
    assert richness.high[0, 3] - richness.low[0, 3] > 10
    assert richness.only_bounds.tolist() == [[False] * 6 + [True] * 2, [False] * 7 + [True]]
    assert richness.low[0, -1] < 44 < 10**6 < richness.high[0, -1]
    assert "only_bounds" in repr(richness)


def test_one_state_no_repeats_and_one_observation():
    with pytest.warns(RuntimeWarning) as caught:
        results = jr.extrapolate({"one": [100], "none": [1] * 100, "lone": [1]}, [1, 10], NAMES)
    assert [str(warning.message).split(",")[0] for warning in caught] == [
        "sample 'lone' has one observation",
        "sample 'none' has no state that repeats",
    ]
    for name in NAMES[:3]:
        np.testing.assert_allclose(results[name].estimate, [[1, 1], [1, 10], [np.nan] * 2], err_msg=name)
    with pytest.warns(RuntimeWarning, match="no state that repeats"):
        far = jr.extrapolate([[100], [1] * 100], [100, 1000])
    assert far.high[1].tolist() == [100, 1000]
    assert far.high[0, 0] == pytest.approx(1 + 3.69, abs=0.2)  # the Poisson limit for a count of 0


def test_counts_near_the_limit():
    results = jr.extrapolate([[2**51, 2**50, 2, 1, 1]] * 2, [2, 3 * 2**49 + 2, 2**53], NAMES)
    np.testing.assert_allclose(results["hill_0"].estimate[0, :2], [1 + 4 / 9, 2 + 3 / 4 + 1])
    np.testing.assert_allclose(results["hill_1"].estimate[0], [2 ** (4 / 9), *[3 / 2 ** (2 / 3)] * 2])
    np.testing.assert_allclose(results["hill_2"].estimate[0], [9 / 7, 1.8, 1.8])


def test_filtered_counts_keep_only_their_rarefied_values():
    counts = np.random.default_rng(0).multinomial(3000, ZIPF)
    table = {"whole": counts, "cut": counts * (counts > 1)}
    with pytest.warns(RuntimeWarning, match="sample 'cut' has far too few singletons"):
        result = jr.extrapolate(table, [1000, 6000])
    assert np.isnan(result.estimate).tolist() == [[False, False], [False, True]]
    assert np.isnan(result.low).tolist() == [[False, False], [True, True]]
    with pytest.warns(RuntimeWarning, match="singletons"):
        assert np.isnan(jr.richness_bound(table).chao1).tolist() == [False, True]


def test_a_series_of_held_states_says_what_its_visits_do():
    visits = np.random.default_rng(0).choice(len(ZIPF), 2000, p=ZIPF)
    series = jr.count(np.repeat(visits, 5), block_length=5)
    sizes = np.array([100, 1000, 2000, 20_000])
    with pytest.warns(RuntimeWarning, match="too few independent stretches"):
        results = jr.extrapolate([series, series.counts // 5], 5 * sizes[:3], NAMES)
    plain = jr.extrapolate([np.bincount(visits)] * 2, sizes[:3], NAMES)
    for name in NAMES:
        np.testing.assert_allclose(results[name].estimate[0], plain[name].estimate[0], rtol=0.05, err_msg=name)
        assert np.isnan(results[name].low[0]).tolist() == [True, False, False]
    assert holds(jr.extrapolate([series] * 2, [10**4, 10**5]), [expected(ZIPF, n)["hill_0"] for n in sizes[2:]]).all()
    for found, field in (jr.richness_bound, "chao1"), (partial(jr.size_needed, coverage=0.9), "estimate"):
        of_series, of_visits = getattr(found([series, np.bincount(visits)]), field)
        assert of_series / (5 if field == "estimate" else 1) == pytest.approx(of_visits, rel=0.25)


def test_the_size_needed_is_where_the_coverage_and_its_ends_get_there():
    for coverage in 0.5, 0.93:
        needed = jr.size_needed(SPIDERS, coverage)
        for end, curve in ("estimate", "estimate"), ("low", "high"), ("high", "low"):
            size = getattr(needed, end)[0]
            before, after = getattr(jr.extrapolate(SPIDERS, [size - 1, size], "coverage"), curve)[0]
            assert before < coverage <= after
    needed = jr.size_needed(SPIDERS, 0.98)
    assert np.isinf(needed.high).all()
    assert plot.size_needed(needed, axes()).lines[0].get_xdata() == pytest.approx(needed.estimate)
    chex.assert_shape(list(jax.eval_shape(kernels.size_needed, jr.spectrum([3, 1]), 0.9)), ())


def test_the_kernel_is_right_in_32_bits_and_is_traced_once():
    counts = np.random.default_rng(0).multinomial(10**6, ZIPF)
    counts = counts[counts < 50]
    at_size = jax.jit(chex.assert_max_traces(kernels.extrapolate, 1))
    sizes = [10, counts.sum(), 10 * counts.sum()]
    result = jr.extrapolate([counts] * 2, sizes)
    found = np.transpose([at_size(jr.spectrum(counts), float(size)) for size in sizes])
    np.testing.assert_allclose(found, [result.estimate[0], result.low[0], result.high[0]], rtol=1e-4)


def test_names_shapes_and_files(tmp_path):
    result = jr.extrapolate(pd.DataFrame([[5, 2, 1], [9, 1, 1]], ["a", "b"]), [4, 12, 20])
    assert result.to_frame()[["sample", "size"]].to_numpy().tolist()[2:4] == [["a", 20], ["b", 4]]
    assert jr.extrapolate(np.tile([1, 1, 2, 3], (2, 3, 1)), [4, 12]).low.shape == (2, 3, 2)
    jr.save(result, tmp_path / "curve.npz")
    assert_identical(jr.load(tmp_path / "curve.npz"), result)


@pytest.mark.quick
@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (partial(jr.extrapolate, size=0), "size must be a whole number"),
        (partial(jr.extrapolate, size=[]), "at least one"),
        (partial(jr.extrapolate, size=2**54), "richness_bound"),
        (partial(jr.extrapolate, size=9, statistic="relevance"), "choose from hill_0"),
        (partial(jr.extrapolate, size=9, method="ace"), "choose from power_law, chao"),
        (partial(jr.extrapolate, size=9, level=95), "level must"),
        (partial(jr.size_needed, coverage=1), "between 0 and 1"),
    ],
)
def test_bad_requests_name_their_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call([3, 2, 1])


def test_a_plot_dashes_what_lies_past_the_sample_and_colours_groups():
    result = jr.extrapolate(COUNTS, [10, 51, 168, 400])
    groups = pd.Series(["b", "a", "a", "b"], list(COUNTS)[::-1])
    ax = plot.extrapolation(result, axes(), groups)
    solid, dashed, own = ax.lines[:3]
    assert (solid.get_xdata()[-1], dashed.get_xdata().tolist(), dashed.get_linestyle()) == (168, [168, 400], "--")
    assert own.get_xydata()[0] == pytest.approx([168, 26])
    assert [text.get_text() for text in ax.get_legend().texts] == ["b", "a"]
    assert len(ax.collections) == 4
    with pytest.raises(ValueError, match="no entry for sample 'logged'"):
        result.plot(axes(), groups={"girdled": "a"})
    many = jr.extrapolate({f"s{n}": [n, 2, 1] for n in range(1, 13)}, [2, 9]).plot(axes())
    assert [text.get_text() for text in many.texts] == [f"s{n}" for n in range(1, 13)]


def test_a_rarefaction_plot_has_the_populations_band_or_none():
    def band(statistic, spectrum):
        sizes = np.array([[50, 168]] * 2)
        curve = jr.RarefactionCurve(statistic, sizes, np.array([[[15], [26]]] * 2), None, spectrum=spectrum)
        ax = curve.plot(axes())
        assert ax.lines[0].get_xydata().tolist() == [[50, 15], [168, 26]]
        return ax.collections

    interval = jr.extrapolate(SPIDERS, [50, 168])
    heights = band("hill_0", jr.spectrum(SPIDERS))[0].get_paths()[0].vertices[:, 1]
    assert np.unique(heights) == pytest.approx(np.sort([*interval.low[0], *interval.high[0]]))
    assert not band("relevance", None)


def test_the_command_extends_past_the_samples(run, tmp_path):
    rows = [",".join(map(str, [name, "oak", *np.pad(x[::-1], (0, 40 - len(x)))])) for name, x in SPIDERS.items()]
    (tmp_path / "t.csv").write_text("\n".join(["plot,wood," + ",".join(f"s{n}" for n in range(40)), *rows]))
    command = "rarefy", tmp_path / "t.csv", "--samples", "rows", "-g", "wood", "-s", "hill_0", "--extrapolate"
    status, output, _ = run(*command, "--json")
    girdled = json.loads(output)["samples"][0]
    assert (status, girdled["size"], girdled["only_bounds"]) == (0, 336, False)
    assert girdled["hill_0_low"] < 34.7 < girdled["hill_0"] < 35 < girdled["hill_0_high"]
    assert "girdled *" in run(*command, "--size", 2000)[1]
    rows = [line.split() for line in run(*command, "-s", "coverage")[1].splitlines() if "girdled" in line]
    assert (len(rows), rows[0][:4]) == (2, ["girdled", "168", "34.7", "21.4"])
    assert "resolution, n_states" in run(*command, "-s", "relevance")[2]
    sizes = [sample["size"] for sample in json.loads(run(*command, "--coverage", 0.95, "--json")[1])["samples"]]
    assert sizes == jr.size_needed(SPIDERS, 0.95).estimate.tolist()


def test_the_low_end_of_a_series_never_falls():
    population = jr.populations.zipf(1, 300)
    rng = np.random.default_rng(0)
    runs = [jr.count(np.repeat(rng.choice(300, 800, p=population), 5), block_length=20) for _ in range(4)]
    sizes = [2000, 4000, 4001, 7000, 8000, 16_000, 30_000, 40_000]
    for name, result in jr.extrapolate(runs, sizes, ["hill_0", "coverage"]).items():
        assert np.all(np.diff(result.low) >= 0), name
        assert np.all(result.low[:, -1] <= expected(population, 8000)[name]), name
        assert np.all(result.low[:, -1] > result.estimate[:, 1]), name


@pytest.mark.parametrize("n_trials", [1, 2, 3])
def test_independent_draws_in_few_trials_say_what_their_counts_do(n_trials):
    tally = jr.count(np.random.default_rng(0).choice(300, 1200, p=jr.populations.zipf(1, 300)), trials=n_trials)
    for of_trials, of_counts in (
        jr.extrapolate([tally, tally.counts], 12_000).estimate,
        jr.richness_bound([tally, tally.counts]).chao1,
    ):
        assert of_trials == pytest.approx(of_counts, rel=0.1)


def test_two_independent_stretches_give_no_estimate():
    tally = jr.count(np.random.default_rng(0).choice(300, 1200), trials=2, block_length=600)
    for call, field in (
        (jr.extrapolate, "estimate"),
        (jr.richness_bound, "chao1"),
        (partial(jr.size_needed, coverage=0.9), "estimate"),
    ):
        with pytest.warns(RuntimeWarning, match="too few independent stretches"):
            assert np.isnan(getattr(call(tally), field)).all()
