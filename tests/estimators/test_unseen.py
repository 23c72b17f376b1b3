import json
import math

import jax
import numpy as np
import pandas as pd
import pytest
from scipy import special

import jaxrel as jr
from jaxrel import kernels
from jaxrel.kernels.estimators import unseen as filtering

SAMPLE = np.random.default_rng(0).multinomial(3000, jr.populations.zipf(1.1, 2000))


def test_the_p_value_is_that_of_the_conditional_poisson_law(x64):
    # Every way for 32 states, seen one to three times, to hold 71 observations.
    ways = [(i, 25 - 2 * i, 7 + i) for i in range(13)]
    weights = [1 / (2**b * 6**c * math.prod(map(math.factorial, (a, b, c)))) for a, b, c in ways]
    found = float(jax.jit(filtering._chance_of_so_few)(jr.Spectrum(np.arange(1, 4), np.array(ways[1]))))
    assert found == pytest.approx(sum(weights[:2]) / sum(weights))


def test_the_kernels_count_singletons_and_miss_them_when_they_are_cut():
    judge = jax.jit(lambda spectrum: (kernels.unseen_mass(spectrum), kernels.looks_filtered(spectrum)))
    frequency, multiplicity = jr.spectrum(SAMPLE)
    assert jax.device_get(judge(jr.Spectrum(frequency, multiplicity))) == (
        pytest.approx(np.sum(SAMPLE == 1) / 3000),
        False,
    )
    assert jax.device_get(judge(jr.Spectrum(frequency, multiplicity * (frequency > 1)))) == (0, True)


@pytest.mark.parametrize("prior", [1.0, 0.3])
def test_unseen_states_add_an_empty_block(prior):
    counts = [1, 1, 1, 3, 0, 6, 6, 11, 19]
    result = jr.unseen_states(counts, prior, log_prior_odds=2, progress=False)
    n = jr.optimal_partition(counts, prior).n_blocks
    g = [special.gammaln(prior * k) - special.gammaln(48 + prior * k) for k in (n, n + 1)]
    assert result.log_odds == pytest.approx(2 + g[1] - g[0])
    assert result.discovery_probability == pytest.approx(prior / (48 + prior * n + prior))
    assert result.good_turing == jr.unseen_mass(counts) == 3 / 48
    by_kernel = jax.jit(kernels.unseen_block)(jr.spectrum(counts), n, prior)
    np.testing.assert_allclose(by_kernel, [g[1] - g[0], result.discovery_probability], rtol=1e-5)


@pytest.mark.filterwarnings("ignore:.*too few singletons")
@pytest.mark.parametrize("p", [[0.9, 0.1], jr.populations.uniform(200), jr.populations.zipf(1.2, 200)])
def test_honest_samples_pass(p):
    counts = np.random.default_rng(0).multinomial(np.repeat([5, 50, 500, 1000, 3000], 600), p)
    assert np.isnan(jr.unseen_mass(counts)).mean() < 0.01


@pytest.mark.parametrize("least", [2, 3, 5])
def test_filtered_samples_lose_their_interval_and_unseen_mass(least):
    counts = pd.DataFrame([SAMPLE, SAMPLE * (least <= SAMPLE)], ["raw", "cut"])
    with pytest.warns(RuntimeWarning, match="sample 'cut' has far too few singletons"):
        interval = jr.entropy_interval(counts)
    with pytest.warns(RuntimeWarning, match="sample 'cut' has far too few singletons"):
        mass = jr.unseen_mass(counts)
    assert interval.filtered.tolist() == [False, True]
    assert np.isnan([interval.low, interval.high, mass]).tolist() == [[False, True]] * 3
    assert interval.estimate[1] < interval.low[0]


def test_a_filter_on_the_whole_table_is_seen_in_its_sum(run, tmp_path):
    honest = pd.DataFrame(np.random.default_rng(0).multinomial(1000, jr.populations.zipf(1, 2000), 5), list("abcde"))
    cut = honest.loc[:, honest.sum() > 1]
    with pytest.warns(RuntimeWarning, match="too few singletons"):
        assert jr.entropy_interval(cut).filtered.all()
    with pytest.raises(ValueError, match="coverage rests on singletons"):
        jr.rarefy(cut, "hill_0", coverage="common")
    for table in (honest, honest.iloc[[0, 0, 1, 1]], pd.DataFrame(-np.sort(-honest.to_numpy()))):
        assert jr.unseen_mass(table).tolist() == pytest.approx((table == 1).sum(axis=1) / 1000)
    cut.T.rename_axis("#OTU ID").to_csv(tmp_path / "otus.csv")
    samples = json.loads(run("entropy", tmp_path / "otus.csv", "--counts", "--json")[1])["samples"]
    assert [sample["high"] for sample in samples] == [None] * 5


def test_subsamples_of_a_filtered_sample_give_no_unseen_mass():
    with pytest.warns(RuntimeWarning, match="sample 1 has far too few singletons"):
        mass = jr.rarefy([SAMPLE, SAMPLE * (SAMPLE > 1)], "unseen_mass", 1, 20).mean
    assert mass == pytest.approx([1, np.nan], nan_ok=True)


def test_the_commands_withhold_them_too(run, tmp_path):
    np.savetxt(tmp_path / "counts.txt", SAMPLE[SAMPLE > 1], "%d")
    command = "analyze", tmp_path / "counts.txt", "--counts", "--resamples", 0
    _, out, err = run(*command, "--json")
    figures = json.loads(out)
    assert (figures["unseen_mass"], figures["entropy"]["low"], figures["entropy"]["high"]) == (None, None, None)
    assert err.count("too few singletons") == 1
    assert "withheld" in run("entropy", *command[1:3])[1]
