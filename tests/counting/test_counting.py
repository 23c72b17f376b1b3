from collections import Counter

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy

import jaxrel as jr
from jaxrel import kernels
from tests.oracles.spectra import classes, reference

count_lists = st.lists(st.integers(0, 40), min_size=1, max_size=30).filter(any)


def pairs(spectrum):
    return {int(k): int(m) for k, m in zip(*map(np.asarray, spectrum), strict=True) if m}


def spectrum_by_hand(rows):
    return dict(Counter(Counter(map(tuple, np.asarray(rows).tolist())).values()))


def relevance_by_hand(counts):
    return entropy(np.prod(classes(counts), axis=0))


@pytest.mark.parametrize("case", reference("partitions").values(), ids=reference("partitions"))
def test_entropies_match_the_reference(case):
    counts = np.repeat(case["frequency"], case["multiplicity"])
    assert jr.resolution(counts) == pytest.approx(case["resolution"], abs=1e-13)
    assert jr.relevance(counts) == pytest.approx(case["relevance"], abs=1e-13)


@given(count_lists)
def test_entropies_match_scipy(counts):
    assert pairs(jr.spectrum(counts)) == Counter(filter(None, counts))
    assert jr.resolution(counts, base=2) == pytest.approx(entropy(counts, base=2), abs=1e-13)
    assert jr.relevance(counts) == pytest.approx(relevance_by_hand(counts), abs=1e-13)


def test_base_sample_divides_by_log_of_each_sample_size():
    assert jr.resolution([[1, 1, 1, 1], [8, 8, 0, 0], [1, 0, 0, 0]], base="sample") == pytest.approx([1, 0.25, 0])


def test_an_entropy_of_zero_has_no_sign():
    assert not np.signbit([jr.resolution([7]), jr.relevance([3, 3])]).any()


def test_leading_axes_are_a_batch_of_any_length():
    counts = np.random.default_rng(0).poisson(3, (7, 101, 40))
    np.testing.assert_allclose(jr.resolution(counts), entropy(counts, axis=-1), atol=1e-13)
    spectra = jr.spectrum(counts)
    assert pairs(jr.Spectrum(spectra.frequency[3, 50], spectra.multiplicity[3, 50])) == pairs(classes(counts[3, 50]))
    np.testing.assert_array_equal(jr.relevance(spectra), jr.relevance(counts))


def test_spectrum_of_counts_under_jit_and_vmap(bits):
    counts = np.random.default_rng(1).poisson(2, (5, 50))
    spectra = jax.jit(jax.vmap(lambda row: kernels.spectrum_of_counts(row, 12)))(counts)
    for row, *spectrum in zip(counts, *spectra, strict=True):
        assert pairs(spectrum) == pairs(classes(row))
    values = jax.vmap(kernels.resolution)(spectra)
    assert values.dtype == f"float{bits}"
    np.testing.assert_allclose(values, entropy(counts, axis=1), rtol=1e-6)


@pytest.mark.parametrize("counts", [[1, 2, 3, 4], [1, -2, 1, 1], [1, 1.5, 1, 1], [1, np.nan, 1, 1], [0, 0, 0, 0]])
def test_a_spectrum_that_would_be_wrong_is_marked_and_gives_nan(counts):
    spectrum = kernels.spectrum_of_counts(jnp.array(counts), 3)
    assert not spectrum.valid
    assert np.isnan([kernels.resolution(spectrum), kernels.relevance(spectrum)]).all()
    assert np.isnan(kernels.optimal_partition(spectrum).entropy)


def test_totals_past_int32_do_not_wrap_in_a_32_bit_kernel():
    spectrum = kernels.Spectrum(jnp.array([50_000, 100_000]), jnp.array([100_000, 50_000]))
    assert kernels.relevance(spectrum) == pytest.approx(np.log(2))


@pytest.mark.parametrize("dtype", [bool, np.int8, np.int32, np.float16, np.float32])
@pytest.mark.parametrize("width", [3, 300])
def test_spectrum_of_rows_is_exact(dtype, width):
    rng = np.random.default_rng(width)
    rows = np.ones((400, width), dtype)
    rows[np.arange(400)[:, None], rng.zipf(1.6, (400, 2)) % width] = 0
    mask = rng.random(400) < 0.7
    assert pairs(kernels.spectrum_of_rows(rows)) == spectrum_by_hand(rows)
    assert pairs(jax.jit(kernels.spectrum_of_rows)(rows, mask)) == spectrum_by_hand(rows[mask])


def test_spectrum_of_rows_does_not_rest_on_its_hash(monkeypatch):
    monkeypatch.setattr("jaxrel.kernels.counting.rows._scramble", jnp.zeros_like)
    rows = np.random.default_rng(2).integers(0, 3, (100, 3))
    assert pairs(kernels.spectrum_of_rows(rows)) == spectrum_by_hand(rows)


def test_spectrum_of_rows_sees_all_64_bits(x64):
    assert pairs(kernels.spectrum_of_rows(np.array([5, 2**40 + 5, 5]))) == {1: 1, 2: 1}


def test_32_bit_kernels_never_wrap_large_integers_silently():
    spectrum = jr.spectrum([3 * 10**9, 5, 1])
    for call in (lambda: kernels.optimal_partition(spectrum), lambda: kernels.spectrum_of_rows(np.array([2**32, 0]))):
        with pytest.raises(ValueError, match="jax_enable_x64"):
            call()
    assert np.isnan(jax.jit(kernels.resolution)(spectrum))


def test_spectrum_of_rows_joins_signed_zeros_and_refuses_nan():
    rows = jnp.array([0.0, -0.0, jnp.nan])
    assert pairs(kernels.spectrum_of_rows(rows, jnp.array([True, True, False]))) == {2: 1}
    assert not kernels.spectrum_of_rows(rows).valid


def test_relevance_of_activations_inside_a_jitted_training_step(bits):
    rng = np.random.default_rng(3)
    inputs, optimizer = jnp.asarray(rng.normal(size=(256, 2))), optax.adam(0.1)
    weights = jnp.asarray(rng.normal(size=(2, 70)))

    def loss(weights):
        activations = jnp.tanh(inputs @ weights)
        pattern = jnp.sign(activations)
        relevance = kernels.relevance(kernels.spectrum_of_rows(pattern))
        return jnp.mean((activations.mean(1) - inputs[:, 0]) ** 2), (relevance, pattern)

    @jax.jit
    def step(weights, state):
        (value, seen), gradient = jax.value_and_grad(loss, has_aux=True)(weights)
        updates, state = optimizer.update(gradient, state)
        return optax.apply_updates(weights, updates), state, value, seen

    state, losses = optimizer.init(weights), []
    for _ in range(5):
        weights, state, value, (relevance, pattern) = step(weights, state)
        losses.append(value)
        expected = relevance_by_hand(np.unique(pattern, axis=0, return_counts=True)[1])
        assert relevance == pytest.approx(expected, rel=1e-5)
    assert losses[-1] < losses[0]


def test_padding_leaves_gradients_finite():
    gradient = jax.grad(lambda k: kernels.resolution((k, jnp.array([1.0, 1, 0]))))(jnp.array([1.0, 3, 0]))
    np.testing.assert_allclose(gradient, [3 * np.log(3) / 16, -np.log(3) / 16, 0], rtol=1e-5)


class TestCount:
    def test_labels_are_never_converted(self):
        labels = ["001", "01", "1", "NA", 1, "1"]
        assert jr.count(labels).to_dict() == Counter(labels)
        assert jr.count(iter(labels)).to_dict() == jr.count(pd.Series(labels)).to_dict() == Counter(labels)

    @pytest.mark.parametrize("width", [1, 8, 9, 64, 65, 300])
    @pytest.mark.parametrize(
        "values", [[False, True], [-1, 1], [7, 8], [0, 256], [-100, 100], [0.5, -0.0], ["a", "bc"]]
    )
    def test_rows_of_any_width_and_type(self, width, values):
        rng = np.random.default_rng(width)
        rows = np.array(values)[(rng.random((200, width)) < 0.5 / width).astype(int)]
        assert jr.count(rows).to_dict() == jr.count(rows.tolist()).to_dict() == Counter(map(tuple, rows.tolist()))

    def test_a_frame_keeps_its_names_and_its_large_integers(self):
        tally = jr.count(pd.DataFrame({"id": [2**60, 2**60 + 1, 2**60], "x": [0.5, 0.5, 0.5]}))
        assert tally.columns == ("id", "x")
        assert tally.to_dict() == {(2**60, 0.5): 2, (2**60 + 1, 0.5): 1}

    @pytest.mark.parametrize(
        "samples",
        [
            [1, None, 1, float("nan")],
            np.array([1, np.nan, 1, -np.nan]),
            np.array([[1, 2], [np.nan, 2], [1, 2], [-np.nan, 2]]),
            [(1, 2), (None, 2), (1, 2), (float("nan"), 2)],
            np.ma.array([1, 5, 1, 6], mask=[0, 1, 0, 1]),
            pd.Series([1, None, 1, None], dtype="Int64"),
            pd.Series(["a", None, "a", None], dtype="category"),
            pd.Series(pd.to_datetime(["2020", None, "2020", None])),
            pd.DataFrame({"a": ["x", None, "x", None], "b": 1}),
        ],
    )
    def test_missing_values_need_a_decision(self, samples):
        with pytest.raises(ValueError, match=r'observation 1 has a missing value.*missing="drop"'):
            jr.count(samples)
        assert jr.count(samples, missing="drop").counts.tolist() == [2]
        assert jr.count(samples, missing="state").counts.tolist() == [2, 2]

    @pytest.mark.parametrize("samples", [np.array([3, 1, 3, 2, 1, 9]), list("abcaab"), np.eye(3)[[0, 1, 0, 2, 1, 1]]])
    def test_tallies_add(self, samples):
        total = sum([jr.count(samples[:3]), jr.count(samples[3:])])
        assert total.to_dict() == jr.count(samples).to_dict()
        assert total.states.dtype == jr.count(samples).states.dtype

    def test_missing_states_add_up_to_one_state(self):
        tally = jr.count(np.array([1, np.nan]), missing="state")
        assert (tally + tally).counts.tolist() == [2, 2]

    @pytest.mark.parametrize("dtype", ["Int64", "category"])
    @pytest.mark.parametrize("wrap", [pd.Series, pd.DataFrame, lambda values: values])
    def test_large_integers_stay_apart_beside_a_gap(self, wrap, dtype):
        values = pd.array([2**53, 2**53 + 1, None], "Int64").astype(dtype)
        assert jr.count(wrap(values), missing="drop").counts.tolist() == [1, 1]

    def test_tallies_of_different_columns_do_not_add(self):
        with pytest.raises(ValueError, match="different columns"):
            jr.count(pd.DataFrame({"a": [1]})) + jr.count(pd.DataFrame({"b": [1]}))

    @pytest.mark.parametrize(
        ("samples", "cause"), [("text", "split"), ({"a": 1}, "counts already"), (np.zeros((2, 2, 2)), "reshape")]
    )
    def test_what_is_not_a_sample_is_refused(self, samples, cause):
        with pytest.raises(ValueError, match=cause):
            jr.count(samples)
