from dataclasses import replace

import numpy as np
import pytest

import jaxrel as jr
from jaxrel.analysis.counting import recorder, tallies
from jaxrel.analysis.dependence import order
from jaxrel.io import words
from jaxrel.records import tally as tally_module
from tests.dependence.cases import chain, observations

X = chain(0)
LONG_TAIL = jr.populations.zipf(1, 300)


def grouped(x):
    return np.repeat(*np.random.default_rng(0).permutation(np.unique(x, return_counts=True), axis=1))


def ends(counts):
    return jr.entropy_interval(counts).to_frame().to_numpy()


def test_order_is_tested_once_and_only_when_a_result_needs_it(monkeypatch):
    scans, scan_lags = [], order.scan_lags
    monkeypatch.setattr(order, "scan_lags", lambda codes: scans.append(1) or scan_lags(codes))
    tally = jr.count(X)
    jr.resolution(tally + tally)
    assert not scans
    interval = jr.entropy_interval(tally)
    jr.unseen_mass(tally)
    assert len(scans) == 1
    assert f"block_length={jr.serial_dependence(X).block_length}" in repr(interval)


def test_sorted_grouped_and_declared_rows_count_as_independent():
    x = chain(0, p=LONG_TAIL)
    for tally in jr.count(np.sort(x)), jr.count(grouped(x).tolist()), jr.count(x, 1):
        np.testing.assert_array_equal(ends(tally), ends(np.bincount(x)))


@pytest.mark.parametrize("block_length", [None, "detect"])
def test_grouped_rows_that_could_be_a_slow_series_warn(block_length):
    x = chain(0, 0.9, 300, jr.populations.uniform(10**5))
    with pytest.warns(RuntimeWarning, match='block_length="auto" if they are a time series'):
        ends(jr.count(x, block_length))
    assert jr.entropy_interval(jr.count(x, "auto")).block_length > 1


def test_a_sum_of_sorted_tallies_is_independent_unless_they_differ():
    x, y = (chain(seed, 0, 1000, LONG_TAIL) for seed in (1, 2))
    for first, second in (grouped(x), grouped(y)), (np.sort(x), y), (x, grouped(y)):
        total = jr.count(first) + jr.count(second)
        np.testing.assert_array_equal(ends(total), ends(total.counts))
    assert jr.entropy_interval(jr.count(grouped(x)) + jr.count(grouped(299 - y))).block_length > 1


@pytest.mark.parametrize("block_length", [None, "auto"])
@pytest.mark.parametrize("chosen", [slice(1, None), slice(-1), slice(None, None, -1)])
def test_a_series_whose_counts_were_changed_is_refused(block_length, chosen):
    tally = jr.count(X, block_length)
    changed = replace(tally, states=tally.states[chosen], counts=tally.counts[chosen])
    for use in (lambda: changed, lambda: changed + tally, lambda: tally + changed):
        with pytest.raises(ValueError, match="changed after counting"):
            ends(use())
    np.testing.assert_array_equal(ends(replace(tally, states=tally.states + 1)), ends(jr.count(X, block_length)))


def test_later_changes_to_the_input_or_to_independent_counts_do_no_harm():
    x = X.astype(np.uint8)
    tally = jr.count(x)
    x[:] = 0
    assert observations(tally) == X.tolist()
    tally = jr.count(chain(0, stay=0))
    tally.counts[0] += 5
    np.testing.assert_array_equal(ends(tally), ends(tally.counts))


def test_a_sum_is_its_parts_in_turn():
    parts = [jr.count(X[:500]), jr.count([]), jr.count(X[500:900].tolist()), jr.count(X[900:2000]) + jr.count(X[2000:])]
    assert observations(sum(parts)) == X.tolist()
    np.testing.assert_allclose(ends(sum(parts)), ends(jr.count(X)))
    assert (parts[0] + jr.Tally.from_mapping({1: 2})).arrivals is None


@pytest.mark.quick
@pytest.mark.parametrize("block_length", [None, 50])
def test_independent_observations_keep_no_order_and_still_add(block_length):
    independent = jr.count([99] * 3 + [7] * 2, 1)
    assert (independent.block_length, independent.series.codes.size) == (1, 0)
    total = observations(jr.count(X, block_length) + independent)
    assert (total[:-5], sorted(total[-5:])) == (X.tolist(), [7, 7, 99, 99, 99])


def test_past_the_limit_the_order_is_dropped_with_a_warning(monkeypatch):
    for module in recorder, tallies, tally_module:
        monkeypatch.setattr(module, "MOST_ARRIVALS", 2000)
    for tally in jr.count(X), jr.count(iter(X)), jr.count(X[:1500]) + jr.count(X[1500:]):
        assert not tally.arrivals.pieces
        with pytest.warns(RuntimeWarning, match="order was not kept"):
            np.testing.assert_array_equal(ends(tally), ends(tally.counts))
    assert jr.count(iter(X), "detect").block_length > 1


def test_each_sample_of_a_batch_has_its_own_order():
    samples = {"slow": jr.count(X), "counts": np.bincount(X), "slower": jr.count(chain(1, 0.95))}
    np.testing.assert_allclose(ends(samples), np.vstack([ends(sample) for sample in samples.values()]))
    np.testing.assert_allclose(jr.entropy(samples), ends(samples)[:, 0])
    np.testing.assert_allclose(jr.unseen_mass(samples), [jr.unseen_mass(sample) for sample in samples.values()])
    together = jr.bootstrap(samples, "resolution")
    np.testing.assert_allclose(together.samples[0], jr.bootstrap(samples["slow"], "resolution").samples)
    errors = np.asarray(together.standard_error)
    assert errors[0] / errors[1] == pytest.approx(np.sqrt(19), rel=0.3)


def test_a_checkpoint_knows_the_order_of_each_sample(tmp_path):
    jr.bootstrap([jr.count(X), np.bincount(X)], "resolution", checkpoint=tmp_path / "run.npz")
    with pytest.raises(ValueError, match="checkpoint"):
        jr.bootstrap([np.bincount(X), jr.count(X)], "resolution", checkpoint=tmp_path / "run.npz")


def test_a_saved_tally_keeps_its_order(tmp_path):
    jr.save(jr.count(X[:900]) + jr.count(X[900:].tolist()), tmp_path / "tally.npz")
    assert observations(jr.load(tmp_path / "tally.npz")) == X.tolist()


@pytest.mark.quick
def test_words_keep_their_order_across_pieces(tmp_path, monkeypatch):
    monkeypatch.setattr(words, "_PIECE", 8)
    text = "To be -- 1 2 3 4 5 6 or/not/to be, OR not"
    (tmp_path / "text.txt").write_text(text)
    for tally in jr.io.count_words(text), jr.io.read_words(tmp_path / "text.txt"):
        assert observations(tally) == ["to", "be", "or", "not"] * 2
    assert jr.io.count_words(text, block_length=1).arrivals is None


def test_a_book_gets_a_useful_interval(data):
    interval = jr.entropy_interval(jr.io.read_words(data("text/alice_11.txt")))
    assert interval.block_length > 1
    assert 0.1 < interval.high - interval.low < 0.4
