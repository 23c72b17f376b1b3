import jax
import numpy as np
import pytest
from scipy import stats

import jaxrel as jr
from bench import joint_populations as joint
from jaxrel import kernels, plot
from jaxrel.analysis.information.cells import cells_of
from jaxrel.kernels.information.channels import Repeats, fit_channels
from jaxrel.populations import uniform, zipf
from tests.dependence.cases import chain


def estimated(x, y, **options):
    return jr.mutual_information(x, y, n_permutations=0, **options)


def test_the_channels_are_the_laws_that_they_name(x64):
    k, n, q, noise = 2, 7, 0.1, 3.0
    times = np.arange(n + 1)

    def of_cells(of_observations):
        return (of_observations / (times + 1))[k] / np.sum(of_observations / (times + 1))

    narrowing = 1 + 7 * (1 - q) / (1 + noise * q) ** 2
    shapes = np.outer([1, narrowing], [noise * q + 1, noise * (1 - q)])
    named, other = (1 + noise * q) / (1 + noise), noise * q / (1 + noise)
    laws = [stats.betabinom.pmf(times, n, *shape) for shape in shapes]
    laws.append(named * stats.binom.pmf(times, n, named) + (1 - named) * stats.binom.pmf(times, n, other))
    ratios = [of_cells(law) / of_cells(stats.binom.pmf(times, n, q)) for law in laws]
    means = [stats.beta(a + k, b + n - k).expect(lambda p: np.log(p / q)) for a, b in shapes]

    repeats = Repeats(*np.reshape([k, n, q, q], (4, 1, 1)))
    log_likelihood, information = jax.jit(fit_channels)(repeats, np.full((3, 1, 1), noise))
    assert np.ravel(log_likelihood) == pytest.approx(np.log(ratios), abs=1e-9)
    assert np.ravel(information)[:2] == pytest.approx(means, abs=1e-7)


def test_a_dense_table_gets_the_classical_estimate_and_interval():
    table = np.array([[3000, 1000, 500], [700, 2000, 2800]])
    x, y = np.divmod(np.repeat(np.arange(6), table.ravel()), 3)
    terms = np.log(table * table.sum() / np.outer(table.sum(1), table.sum(0)))[x, y]
    result = estimated(x, y, base=2, level=0.9)
    error = stats.norm.ppf(0.95) * stats.sem(terms) / np.log(2)
    assert result.estimate == pytest.approx(terms.mean() / np.log(2), abs=error / 10)
    assert [result.estimate - result.low, result.high - result.estimate] == pytest.approx([error] * 2, rel=0.1)


@pytest.mark.parametrize(
    ("population", "size", "tolerance"),
    [
        (joint.independent(zipf(1, 5000), uniform(4)), 2000, 0.01),
        (joint.independent(zipf(1, 300), zipf(1, 300)), 1000, 0.01),
        (joint.dirichlet_rows(zipf(1, 5000), uniform(2), 2), 2000, 0.03),
        (joint.noisy_function(zipf(1, 300), 300, 0.7), 1000, 0.2),
    ],
)
def test_sparse_samples_give_the_populations_value(population, size, tolerance):
    results = [estimated(*population.draw(np.random.default_rng(seed), size), null="shuffle") for seed in range(5)]
    assert np.median(list(map(float, results))) == pytest.approx(population.information, abs=tolerance)
    assert sum(result.low <= population.information + 1e-9 <= result.high for result in results) >= 4


def test_the_order_of_the_arguments_does_not_matter():
    x, y = joint.interactions(zipf(1, 200), zipf(1, 50), 1).draw(np.random.default_rng(0), 1000)
    np.testing.assert_allclose(*([r.estimate, r.low, r.high] for r in (estimated(x, y), estimated(y, x))), rtol=1e-9)


@pytest.mark.parametrize("n_images", [1, 5, 5000])
def test_a_function_tells_the_whole_entropy_of_its_values(n_images):
    x = chain(0, 0, 1000, zipf(1, 2000))
    entropy = jr.entropy(jr.count(x % n_images), "chao_wang_jost")
    assert estimated(x, x % n_images).estimate == pytest.approx(entropy, abs=0.01)


def test_without_repeats_there_is_no_estimate_and_no_test():
    x = np.random.default_rng(0).normal(size=200)
    with pytest.warns(RuntimeWarning, match="put them in bins"):
        result = jr.mutual_information(x, x > 0, n_permutations=99)
    assert np.isnan([result.estimate, result.p_value]).all()
    assert (result.low, result.high) == pytest.approx((0, np.log(2)))
    assert len(result.plot().patches) == 0


@pytest.mark.parametrize("x", [chain(9, 0.95, 1200) % 6, np.arange(1200) // 10])
def test_lingering_is_not_taken_for_information(x):
    y = chain(1, 0.95, 1200) % 6
    assert estimated(x, y, null="shuffle").low > 0.1
    result = jr.mutual_information(x, y, n_permutations=99)
    assert result.estimate < 0.03
    assert result.low == 0


def test_the_interval_allows_for_drift_in_conditions_that_come_once():
    x = np.arange(1200) // 40
    y = chain(1, 0.97, 1200) % 6
    y[::40] = y[39::40] = 6 + x[::40]
    result = jr.mutual_information(x, y, n_permutations=99)
    assert result.p_value <= 0.05
    assert result.low <= np.log(30) / 20 < result.high


def test_copies_of_each_pair_do_not_narrow_the_interval():
    x, y = joint.noisy_function(uniform(3), 3, 0.6).draw(np.random.default_rng(0), 200)
    once, copied = estimated(x, y), estimated(x.repeat(6), y.repeat(6))
    assert copied.estimate == pytest.approx(once.estimate, abs=0.03)
    assert copied.high - copied.low == pytest.approx(once.high - once.low, rel=0.3)


def test_a_slow_stimulus_with_fresh_noise_is_not_thinned():
    x = chain(0, 0.95, 1200) % 3
    y = (x + (chain(1, 0, 1200) == 0)) % 3
    assert estimated(x, y).estimate == pytest.approx(estimated(x, y, null="shuffle").estimate, abs=0.01)


def test_the_kernel_of_a_table_in_float32_agrees(unoptimised):
    x, y = joint.dirichlet_rows(zipf(1.5, 60), uniform(3), 2).draw(np.random.default_rng(0), 30_000)
    table = np.bincount(3 * x + y, minlength=180).reshape(60, 3)
    result = estimated(x, y, null="shuffle")
    found = jax.jit(lambda table: kernels.mutual_information(kernels.cells_of_table(table)))(table)
    assert found.estimate.dtype == np.float32
    np.testing.assert_allclose(found, [result.estimate, result.low, result.high], atol=2e-4)


def test_groups_share_their_cells():
    cells = cells_of(np.array([0, 0, 1, 0, 1, 1]), np.array([0, 0, 1, 0, 0, 1]), groups=np.array([0, 0, 0, 1, 1, 1]))
    assert sorted(zip(*cells, strict=True)) == [
        (1, 1, 1, 0.5),
        (1, 1, 2, 0.5),
        (1, 2, 1, 0.5),
        (1, 2, 2, 0.5),
        (2, 2, 2, 0.5),
    ]


def test_the_test_is_on_the_plug_in_information_and_the_plot_shows_both():
    x, y = joint.noisy_function(uniform(3), 3, 0.2).draw(np.random.default_rng(0), 200)
    result, plug_in = (jr.mutual_information(x, y, method, 99) for method in ("coincidences", "plugin"))
    assert (result.p_value, result.excess) == pytest.approx((plug_in.p_value, plug_in.estimate - plug_in.null_mean))
    assert result.to_frame()["high"].item() == result.high
    drawn = [list(line.get_xdata()) for line in plot.information(result).lines]
    assert drawn == [[result.excess] * 2, [result.low, result.high], [result.estimate]]
