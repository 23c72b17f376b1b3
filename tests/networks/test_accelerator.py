"""An accelerator's routes give the CPU's results, and keep the device busy."""

import sys

import jax
import numpy as np
import pytest

import jaxrel as jr
from jaxrel.analysis.networks import hidden, simulate_kinetic
from jaxrel.runtime import data_passes, device
from jaxrel.runtime.device import scope
from tests.networks.models import TRUTH


def test_an_accelerator_filters_trials_side_by_side_with_the_same_draws(spins, larger):
    trials = np.split(spins[:700], [1, 300, 301, 420, 690])
    expected = jr.held_out_likelihood(larger, trials)
    with device.emulating(device.Accelerator("gpu", 2**30)):
        assert jr.held_out_likelihood(larger, trials) == pytest.approx(expected, rel=1e-12)


def test_an_accelerator_leaves_a_few_trials_to_the_host(whole, monkeypatch):
    on_cpu = []
    block = simulate_kinetic._block
    monkeypatch.setattr(simulate_kinetic, "_block", lambda *args: on_cpu.append(device.on_cpu()) or block(*args))
    with device.emulating(device.Accelerator("gpu", 2**30)):
        np.testing.assert_array_equal(jr.simulate_kinetic_ising(TRUTH, 6000), whole)
    assert set(on_cpu) == {True}


@pytest.fixture
def as_accelerator(monkeypatch):
    """Call it to take an accelerator's route from then on. It gives a list that grows with each fetch or wait."""

    def switch():
        waits = []
        array = type(jax.numpy.zeros(()))

        def counted(function):
            def call(*args, **options):
                waits.extend(x.shape for x in args[:2] if isinstance(x, array))
                return function(*args, **options)

            return call

        def fetch_together(tree):
            waits.append(())
            return jax.tree.map(np.asanyarray, tree)

        # Programs keep the CPU's compiler options, so that both routes share them.
        for name, module in list(sys.modules.items()):
            if name.startswith("jaxrel.") and module is not device and vars(module).get("on_cpu") is device.on_cpu:
                monkeypatch.setattr(module, "on_cpu", lambda: False)
        monkeypatch.setattr(data_passes, "_MOST_ROWS", 2048)
        # NumPy reads a CPU's arrays in place, past JAX's transfer guard, so each way to them is counted.
        for owner, name in (np, "asarray"), (np, "array"), (array, "block_until_ready"):
            monkeypatch.setattr(owner, name, counted(getattr(owner, name)))
        monkeypatch.setattr(array, "_value", property(counted(array._value.fget)))
        monkeypatch.setattr(jax, "block_until_ready", lambda tree: waits.append(()) or tree)
        monkeypatch.setattr(jax, "device_get", fetch_together)
        return waits

    return switch


FITS = {
    "observed": lambda spins, **options: jr.fit_kinetic_ising(spins, **options),
    "hidden": lambda spins, **options: jr.fit_kinetic_ising(spins, 1, **options),
    "exact": lambda spins, **options: jr.fit_ising(spins[:, :5], **options),
    "pseudolikelihood": lambda spins, **options: jr.fit_ising(spins[:, :5], "pseudolikelihood", **options),
    "potts": lambda spins, **options: jr.direct_couplings(
        (spins[:, :3] + spins[:, 3:] + 2) // 2, "pseudolikelihood", weights=np.ones(len(spins)), **options
    ),
}


@pytest.mark.filterwarnings("ignore:the fit has not converged")
@pytest.mark.parametrize("name", FITS)
def test_an_accelerator_gets_the_same_fit_without_a_fetch_per_iteration(name, spins, as_accelerator):
    expected = FITS[name](spins)
    waits = as_accelerator()
    counts = []
    fit = FITS[name](spins)
    np.testing.assert_allclose(fit.couplings, expected.couplings, atol=1e-10)
    assert getattr(fit, "n_iterations", None) == getattr(expected, "n_iterations", None)
    assert fit.converged
    for max_iterations in 1, 4:
        waits.clear()
        assert not FITS[name](spins, max_iterations=max_iterations).converged
        counts.append(len(waits))
    assert 0 < counts[0] == counts[1]


@pytest.mark.filterwarnings("ignore:the fit has not converged", "ignore:this fit is less likely")
def test_an_accelerator_is_not_waited_for_within_a_round_of_sweeps(spins, as_accelerator, monkeypatch):
    monkeypatch.setattr(hidden, "rows_per_chunk", lambda *_, cpu_rows: cpu_rows)  # so both routes share a program

    def fit(n_sweeps):
        return jr.fit_kinetic_ising(spins[:2100], 1, method="mean_field", n_starts=1, max_iterations=n_sweeps).couplings

    expected = fit(200)
    waits = as_accelerator()
    np.testing.assert_allclose(fit(200), expected, atol=1e-10)
    n_waits = len(waits)
    fit(20)
    assert len(waits) == 2 * n_waits


@pytest.mark.parametrize("name", ["simulate", "gibbs", "held out"])
def test_an_accelerator_is_waited_for_only_at_the_end_of_a_run(name, spins, hidden_fit, as_accelerator):
    run = {
        "simulate": lambda n: jr.simulate_kinetic_ising(TRUTH, n),
        "gibbs": lambda n: jr.sample_ising((1 - np.eye(5)) / 10, n, method="gibbs", spacing=8),
        "held out": lambda n: jr.held_out_likelihood(hidden_fit, spins[:n]),
    }[name]
    expected = run(6000)
    waits = as_accelerator()
    counts = []
    for n in 2000, 6000:
        waits.clear()
        result = run(n)
        counts.append(len(waits))
    np.testing.assert_allclose(result, expected, rtol=1e-12)
    assert 0 < counts[0] == counts[1]


def test_an_accelerators_chunks_fit_its_memory(as_accelerator):
    as_accelerator()
    with scope():  # a device that does not state its memory is given 1 GiB
        assert [len(x) for x in data_passes.in_chunks(np.ones(3000), 2**20)] == [1024] * 3
        assert [len(x) for x in data_passes.in_chunks(np.ones(3000), 8)] == [2048] * 2
