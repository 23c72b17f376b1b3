from itertools import combinations

import chex
import jax
import numpy as np
import pytest

from jaxrel import kernels
from jaxrel.kernels.selection.loops import largest_in_batch
from jaxrel.kernels.selection.subsets import Widths
from tests.oracles.spectra import classes
from tests.oracles.subsets import entropies, partition_relevance, row_counts, table

pytestmark = pytest.mark.usefixtures("unoptimised")

ORDERS = np.array([range(6), range(5, -1, -1)])


@pytest.mark.parametrize("variant", [jax.jit, lambda f: f], ids=["jit", "eager"])
def test_a_table_writes_large_values_in_digits(variant):
    codes = np.array([[0, 69], [31, 32], [5, 64]])
    found = variant(lambda codes: kernels.table_of(codes, 70))(codes)
    chex.assert_shape(found.digits, (2, 2, 3))
    np.testing.assert_array_equal(found.digits[:, 0] + found.base * found.digits[:, 1], codes.T)
    assert (found.weights.tolist(), found.sample_size) == ([1, 1, 1], 3)


def test_one_trace_gives_the_spectrum_of_every_subset_of_weighted_rows():
    rows = table(0, n_columns=3)[:20]
    weights = np.arange(20) % 3

    @jax.jit
    @chex.assert_max_traces(n=1)
    def spectrum(subset):
        return kernels.subset_spectrum(kernels.table_of(rows, 8, weights=weights, sample_size=20), subset)

    for subset in np.array(list(np.ndindex(2, 2, 2)), bool):
        frequency, multiplicity = map(np.asarray, spectrum(subset))
        chex.assert_shape([frequency, multiplicity], (kernels.max_classes(20),))
        expected = classes(row_counts(rows.repeat(weights, axis=0)[:, subset]))
        np.testing.assert_array_equal([frequency[multiplicity > 0], multiplicity[multiplicity > 0]], expected)


def test_one_trace_searches_for_any_n_under_vmap_in_32_bits():
    data = table(0)[:100, :6]

    @jax.jit
    @chex.assert_max_traces(n=1)
    def search(n):
        return jax.vmap(lambda order: kernels.search_subset(kernels.table_of(data, 8), order, n))(ORDERS)

    for n in 2, 3:
        runs = search(n)
        np.testing.assert_array_equal(np.sort(runs.order), np.sort(ORDERS))
        np.testing.assert_allclose(runs.value, [entropies(data[:, x[:n]])[1] for x in runs.order.tolist()], rtol=1e-5)


def test_wide_runs_on_the_optimal_partition(x64):
    data = table(5)[:27, :6]  # few rows have few classes, for which the partition compiles quickly

    def objective(spectrum):
        return kernels.optimal_partition(spectrum).relevance

    def climb(order):
        widths = Widths(candidates=6, counts=28, columns=1)
        return kernels.search_subset(kernels.table_of(data, 8), order, 2, objective, widths=widths)

    runs = jax.jit(jax.vmap(climb))(ORDERS)
    value = {pair: partition_relevance(row_counts(data[:, pair])) for pair in combinations(range(6), 2)}
    for order, found in zip(runs.order.tolist(), runs.value.tolist(), strict=True):
        assert found == pytest.approx(max(x for pair, x in value.items() if set(pair) & set(order[:2])))
        assert found > 0


def test_a_batch_shares_its_longest_loop():
    lengths = np.array([[1, 5], [3, 2]])
    assert jax.vmap(jax.vmap(largest_in_batch, out_axes=None), out_axes=None)(lengths) == 5


def test_kernels_refuse_what_32_bits_cannot_count():
    with pytest.raises(ValueError, match="32 bits"):
        kernels.table_of([[0], [1]], 2, [2**30, 2**30], sample_size=2**31)
    many_rows = jax.ShapeDtypeStruct((2**26, 1), np.uint8)
    with pytest.raises(ValueError, match="32 bits"):
        jax.eval_shape(lambda codes: kernels.subset_spectrum(kernels.table_of(codes, 32), [True]), many_rows)
