"""Checkpoints that the released version wrote still resume, and keep what they stored."""

from pathlib import Path

import numpy as np
import pytest

import jaxrel as jr

FOLDER = Path(__file__).parents[1] / "reference/checkpoints_v1"
COUNTS = 2000 // np.arange(1, 400)
TABLE = (np.arange(300)[:, None] ** 2 // np.arange(1, 13)) % 4

CALLS = {
    "bootstrap": lambda path: jr.bootstrap(COUNTS, "partition_entropy", 600, seed=1, checkpoint=path).samples,
    "simulate": lambda path: jr.simulate(np.ones(64) / 64, 100, "relevance", 600, seed=1, checkpoint=path).samples,
    "chains": lambda path: jr.maximize_relevance(60, 1.0, n_chains=8, seed=1, checkpoint=path).chains.n_moves,
    "selection": lambda path: jr.select_variables(TABLE, 3, n_runs=8, seed=1, checkpoint=path).run_relevance,
}
STORED_IN = {"bootstrap": "state_0", "simulate": "state_0", "chains": "state_4", "selection": "state_1"}


def marked_copy(name, state, folder):
    """A copy whose values in one array have been raised by 1,000, so that computing them again would show."""
    with np.load(FOLDER / f"{name}.npz") as released:
        arrays = dict(released)
    arrays[state] = arrays[state] + 1000
    np.savez(folder / "run.npz", **arrays)
    return folder / "run.npz", arrays[state].ravel()


@pytest.mark.parametrize("ending", ["", "_half"])
@pytest.mark.parametrize(("name", "state"), STORED_IN.items())
def test_stored_replicates_are_kept_and_the_rest_computed(name, state, ending, tmp_path):
    path, stored = marked_copy(name + ending, state, tmp_path)
    values = CALLS[name](path)
    np.testing.assert_array_equal(values[: len(stored)], stored[: len(values)])
    with np.load(FOLDER / f"{name}.npz") as finished:
        released = finished[state].ravel()
    assert len(values) in (8, 600)
    np.testing.assert_allclose(values[len(stored) :], released[len(stored) : len(values)], rtol=1e-10)


@pytest.mark.quick
def test_a_finished_checkpoint_is_extended_and_not_computed_again(tmp_path):
    path, stored = marked_copy("simulate", "state_0", tmp_path)
    extended, fresh = (jr.simulate(np.ones(64) / 64, 100, "relevance", 700, seed=1, checkpoint=x) for x in (path, None))
    np.testing.assert_allclose(extended.samples, [*stored, *fresh.samples[600:]], rtol=1e-12)


def test_a_stored_reduction_is_kept(tmp_path):
    path, stored_mean = marked_copy("reduced", "state_1", tmp_path)
    assert jr.bootstrap(COUNTS, "relevance", 3000, seed=1, checkpoint=path, reduce=True).mean == stored_mean[0]


SERIES = np.arange(3000) // 6 * 7919 % 1009 % 23
ORDERS = {
    "unordered": {"block_length": 1},
    "blocks": {"block_length": 12},
    "auto": {"block_length": "auto"},
    "trials": {"trials": np.arange(3000) // 100},
}


@pytest.mark.parametrize("order", ORDERS)
def test_a_stored_bootstrap_of_a_series_goes_on_with_the_same_draws(order, tmp_path):
    path, stored = marked_copy(f"series_{order}", "state_0", tmp_path)
    tally = jr.count(SERIES, **ORDERS[order])
    extended, fresh = (jr.bootstrap(tally, "resolution", 30, seed=1, checkpoint=x).samples for x in (path, None))
    np.testing.assert_allclose(extended, [*stored[:20], *fresh[20:]], rtol=1e-12)
    np.testing.assert_allclose(fresh[:20], stored[:20] - 1000, rtol=1e-10)


def test_resamples_that_ignored_the_order_are_not_mixed_with_others(tmp_path):
    path, _ = marked_copy("series_unordered", "state_0", tmp_path)
    with pytest.raises(ValueError, match="block_length=1"):
        jr.bootstrap(jr.count(SERIES), "resolution", 20, seed=1, checkpoint=path)


def test_stored_chains_at_a_temperature_are_kept_and_get_no_verdict_without_their_draws(tmp_path):
    path, stored = marked_copy("warm_chains", "state_4", tmp_path)
    with pytest.warns(RuntimeWarning, match="too few draws"):
        found = jr.maximize_relevance(60, 1.0, n_chains=4, seed=1, temperature=0.05, checkpoint=path)
    np.testing.assert_array_equal(found.chains.n_moves, stored)
    assert not found.converged
