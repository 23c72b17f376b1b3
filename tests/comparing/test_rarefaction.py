import itertools
import math
from collections import Counter
from functools import partial

import jax
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

import jaxrel as jr
from jaxrel import kernels
from jaxrel.analysis.engine import subsample_methods
from jaxrel.kernels.numerics.sizes import pad_to
from jaxrel.kernels.sampling.bits import key_words
from jaxrel.kernels.sampling.tables.hypergeometric import plan_thinning
from jaxrel.kernels.sampling.thinning import thinned_counts
from tests.comparing.test_diversity import coverage

HILL = ["hill_0", "hill_1", "hill_2"]
SMALL = np.array([9, 4, 4, 2, 1])
TABLE = np.random.default_rng(0).multinomial([700, 2000, 7000], jr.populations.zipf(1, 400))
KEYS = jax.random.split(jax.random.key(0), 20_000)


def richness(counts, size):
    return np.sum(stats.hypergeom.sf(0, counts.sum(), counts[counts > 0], size))


def assert_hypergeometric(drawn, size):
    seen = Counter(map(tuple, np.asarray(drawn)[:, : len(SMALL)].tolist()))
    outcomes = [x for x in itertools.product(*(range(k + 1) for k in SMALL)) if sum(x) == size]
    expected = len(drawn) * stats.multivariate_hypergeom.pmf(outcomes, SMALL, size)
    observed, rare = np.array([seen[x] for x in outcomes]), expected < 10
    assert observed.sum() == len(drawn)
    assert stats.chisquare(*(np.append(x[~rare], x[rare].sum()) for x in (observed, expected))).pvalue > 1e-4


def test_subsamples_from_tables_follow_the_law():
    spectra = jr.Spectrum(*(pad_to(np.tile(x, (2, 1)), 4) for x in ([9, 4, 2, 1], [1, 2, 1, 1])))
    plan, draw = plan_thinning(spectra, np.array([9, 14]), 256, 8, 2), jax.jit(thinned_counts)
    for row, size in enumerate([9, 14]):
        assert_hypergeometric(draw(jax.vmap(key_words)(KEYS), plan, row), size)


def test_subsamples_drawn_by_rejection_follow_the_law(x64):
    draw = jax.jit(jax.vmap(kernels.multivariate_hypergeometric, (0, None, None)))
    for size in (6, 14):
        assert_hypergeometric(draw(KEYS, size, SMALL), size)
    huge = np.array([4, 3, 2, 1, 0]) * 10**14
    first = np.asarray(draw(KEYS, 3 * 10**14, huge))[:, 0]
    assert stats.kstest((first - 12 * 10**13) / math.sqrt(3e14 * 0.4 * 0.6 * 0.7), "norm").pvalue > 1e-4
    assert not draw(KEYS, 21, SMALL).any()


@pytest.mark.parametrize("counts", [[7], [0, 0, 5], [3, 0, 900, 1, 1, 0, 40, 2, 8, 0, 0]])
def test_cuts_in_turn_and_side_by_side_draw_the_same(counts):
    in_turn, at_once = (
        jax.jit(jax.vmap(partial(kernels.multivariate_hypergeometric, size=5, counts=np.array(counts), in_turn=x)))(
            KEYS[:200]
        )
        for x in (True, False)
    )
    np.testing.assert_array_equal(in_turn, at_once)
    assert (in_turn.sum(axis=1) == 5).all()


@pytest.mark.parametrize("size", [1, 40, 500, 700])
def test_richness_matches_the_closed_form(size):
    result = jr.rarefy(TABLE, HILL, size)["hill_0"]
    errors = 4.5 * result.standard_deviation / math.sqrt(1000) + 1e-9
    assert (np.abs(result.mean - [richness(row, size) for row in TABLE]) <= errors).all()


def test_hill_numbers_are_distributed_as_numpys():
    p = np.random.default_rng(1).multivariate_hypergeometric(TABLE[2], 700, 1000) / 700
    expected = (p > 0).sum(1), np.exp(stats.entropy(p, axis=1)), 1 / (p**2).sum(1)
    for result, values in zip(jr.rarefy(TABLE, HILL).values(), expected, strict=True):
        assert result.size.tolist() == [700] * 3
        assert stats.ks_2samp(result.samples[2].round(9), values.round(9), method="asymp").pvalue > 1e-4
    assert result.samples[0] == pytest.approx(700**2 / np.sum(TABLE[0] ** 2))


def test_counts_past_32_bits():
    counts = np.array([3 * 10**12, 10**12, 2, 1, 1])
    result = jr.rarefy(counts, HILL, 10**12)
    assert result["hill_0"].mean == pytest.approx(2 + 7 / 16 + 2 / 4, abs=0.12)
    assert result["hill_2"].mean == pytest.approx(1.6, rel=1e-6)


def test_a_draw_depends_only_on_its_row_and_number(monkeypatch):
    def draws(counts, n, seed=0):
        return jr.rarefy(counts, HILL, 700, n, seed)["hill_1"].samples

    expected = draws(TABLE, 1000)
    assert draws(TABLE[[2, 1, 1]], 33)[1] == pytest.approx(expected[1, :33], rel=1e-12)
    assert not np.allclose(draws(TABLE[[2, 1, 1]], 33)[2], expected[1, :33])
    assert not np.allclose(draws(TABLE, 33, seed=1), expected[:, :33])
    room = subsample_methods._room
    monkeypatch.setattr(subsample_methods, "_room", lambda *x: room(*x)._replace(n_classes=16))  # too narrow, so redone
    assert draws(TABLE, 1000) == pytest.approx(expected, rel=1e-12)


def test_a_common_coverage_takes_the_smallest_size_that_reaches_it():
    for row, size in zip(TABLE, jr.rarefy(TABLE, HILL, coverage=0.75)["hill_0"].size.tolist(), strict=True):
        assert coverage(row, size - 1) < 0.75 <= coverage(row, size)
    assert jr.rarefy(TABLE, HILL, coverage="common")["hill_0"].coverage == pytest.approx(
        1 - np.sum(TABLE[0] == 1) / 700
    )


def test_samples_in_any_form_keep_their_names():
    expected = jr.rarefy(pd.DataFrame(TABLE, list("abc")), HILL)["hill_1"].to_frame()
    samples = {
        "a": TABLE[0][TABLE[0] > 0],
        "b": jr.count(np.repeat(range(400), TABLE[1])),
        "c": dict(enumerate(TABLE[2])),
    }
    assert expected.index.tolist() == list("abc")
    assert jr.rarefy(samples, HILL)["hill_1"].to_frame().equals(expected)


def test_the_plot_names_each_sample_the_unit_and_the_size():
    result = jr.rarefy(pd.DataFrame(TABLE, list("abc")), ["hill_0", "resolution"], n_resamples=9, base=2)
    ax = jr.plot.rarefaction(result["resolution"], Figure().subplots())
    assert ax.lines[0].get_xdata()[0] == pytest.approx(stats.entropy(TABLE[0], base=2))
    assert [label.get_text() for label in ax.get_yticklabels()] == list("abc")
    assert ax.get_xlabel() == "resolution (bits) at size 700"
    assert result["hill_0"].plot(Figure().subplots()).get_xlabel() == "hill_0 at size 700"


def test_only_a_statistic_with_an_interval_keeps_what_its_plot_needs():
    results = jr.rarefy(TABLE, {"hill_0": "hill_0", "hill_1": "hill_2", "simpson": "hill_1"}, n_resamples=9)
    assert [result.spectrum is None for result in results.values()] == [False, True, True]


def test_a_curve_is_rarefy_at_each_size():
    curve = jr.rarefaction_curve(pd.DataFrame(TABLE, ["$a$", "_b", "c"]), HILL, [500, 40], 1000)["hill_0"]
    assert curve.mean[:, 0] == pytest.approx(jr.rarefy(TABLE, HILL, 500)["hill_0"].mean)
    assert curve.to_frame()["sample"].tolist()[:3] == ["$a$", "$a$", "_b"]
    ax = jr.plot.rarefaction_curve(curve, Figure().subplots())
    assert ax.lines[1].get_xydata() == pytest.approx(np.stack([[40, 500], curve.mean[1, ::-1]], 1))
    assert [text.get_text() for text in ax.get_legend().texts] == [r"\$a\$", "_b", "c"]


@pytest.mark.parametrize(
    ("counts", "options", "cause"),
    [
        (pd.DataFrame(TABLE, list("abc")), {"size": 701}, r"size is 701, but sample 'a' has fewer .*700"),
        (TABLE, {"size": 0}, "size must be a whole number"),
        (TABLE, {"size": 5, "coverage": 0.5}, "not both"),
        (TABLE, {"coverage": 90}, "coverage must be"),
        (TABLE, {"coverage": 0.9}, "sample 0 has an estimated coverage"),
        (TABLE * (TABLE > 1), {"coverage": 0.5}, "singletons"),
        (TABLE, {"n_resamples": 10**9}, "GiB"),
        ([[1, 2], [0]], {}, "all counts are zero in sample 1"),
    ],
)
def test_bad_requests_name_their_cause(counts, options, cause):
    with pytest.raises(ValueError, match=cause):
        jr.rarefy(counts, "hill_0", **options)
