"""The options and the result of `maximize_relevance`."""

from functools import partial

import numpy as np
import pytest

import jaxrel as jr

pytestmark = pytest.mark.quick

search = partial(jr.maximize_relevance, 50, 1.0, n_steps=300, trace=True)


@pytest.mark.parametrize(("base", "nats"), [(2, np.log(2)), ("sample", np.log(50))])
def test_a_base_divides_every_entropy_and_changes_no_chain(base, nats, tmp_path):
    options = {"n_states": [3, 20, 45], "temperature": 0.05}
    plain = search(n_chains=5, **options)
    search(n_chains=3, checkpoint=tmp_path / "run.npz", base=10, **options)
    scaled = search(n_chains=5, checkpoint=tmp_path / "run.npz", base=base, **options)
    np.testing.assert_allclose(scaled.to_frame().astype(float), plain.to_frame() / [1, nats, nats, nats, 1])
    np.testing.assert_allclose(scaled.chains.to_frame(), plain.chains.to_frame() / [nats, nats, nats, 1, 1])
    np.testing.assert_allclose(scaled.chains.trace, plain.chains.trace / nats)
    np.testing.assert_allclose(scaled.chains.statistics["resolution"][:, -1], plain.chains.resolution / nats)
    assert scaled.base == scaled.chains.base == base


def test_a_finished_checkpoint_keeps_its_chains_and_extends_to_a_fresh_run(tmp_path):
    path = tmp_path / "run.npz"
    search(n_states=[3, 20, 45], n_chains=4, checkpoint=path)
    with np.load(path) as stored:
        arrays = dict(stored)
    np.savez(path, **arrays | {"state_4": arrays["state_4"] + 1000})  # the numbers of moves
    extended = search(n_states=[3, 20, 45], n_chains=7, checkpoint=path).chains
    fresh = search(n_states=[3, 20, 45], n_chains=7).chains
    assert (extended.n_moves - fresh.n_moves).tolist() == [1000] * 4 + [0] * 3
    np.testing.assert_array_equal(extended.trace, fresh.trace)
    np.testing.assert_array_equal(extended.spectrum, fresh.spectrum)


def test_chains_from_other_starts_are_never_mixed_into_a_longer_run(tmp_path):
    search(n_chains=4, checkpoint=tmp_path / "run.npz")
    with pytest.raises(ValueError, match="other inputs or settings"):
        search(n_chains=7, checkpoint=tmp_path / "run.npz")


def test_the_chains_show_their_range_and_not_each_one():
    chains = search(n_chains=5, base=2).chains
    worst, _, median, _, best = np.sort(chains.objective).round(6)
    assert repr(chains) == f"Chains(n=5, best={best}, median={median}, worst={worst}, unit='bits')"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"n_chains": 10**9}, "GiB"),
        ({"n_states": 11}, "n_states"),
        ({"temperature": -1}, "temperature"),
        ({"method": "ascent", "n_steps": 5}, "metropolis"),
        ({"method": "ascent", "statistics": "n_states"}, "metropolis"),
        ({"objective": sum}, "not both"),
        ({"mu": None}, "either mu"),
        ({"mu": None, "objective": "relevance"}, "JAX function"),
        ({"mu": None, "objective": sum, "base": 2}, "unit"),
        ({"mu": None, "objective": lambda spectrum: spectrum.frequency}, "one number"),
        ({"statistics": {"objective": "n_states"}}, "taken"),
    ],
)
def test_bad_search_options_are_refused(options, cause):
    with pytest.raises(ValueError, match=cause):
        jr.maximize_relevance(10, **{"mu": 1} | options)
