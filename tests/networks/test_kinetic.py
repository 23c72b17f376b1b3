"""The kinetic model. Most fits have 6 observed units and over 1,024 rows, so that they share compiled programs."""

import json
import sys
from dataclasses import replace

import jax
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.linear_model import LogisticRegression

import jaxrel as jr
from jaxrel.runtime import data_passes, device
from jaxrel.runtime.device import scope
from tests.oracles.networks import block_errors, matched, over_all_paths, random_network, relative_error

TRUTH = random_network(6, 1, gain=1.0, boost=2.5, seed=2)
TRUTH[6, 6] = 0


@pytest.fixture(scope="module")
def whole():
    return jr.simulate_kinetic_ising(TRUTH, 6000)


@pytest.fixture(scope="module")
def spins(whole):
    return whole[:, :6]


@pytest.fixture(scope="module")
def hidden_fit(spins):
    return jr.fit_kinetic_ising(spins, 1)


def regression(inputs, target, l2):
    scale = np.sqrt(4 / max(l2, 1e-8))  # scikit-learn's default penalty on scaled inputs is this one
    model = LogisticRegression(solver="newton-cholesky", tol=1e-12).fit(scale * inputs, target)
    return np.r_[scale * model.coef_[0], model.intercept_] / 2


@pytest.mark.parametrize("l2", [0, 300])
def test_observed_fit_is_a_logistic_regression_per_unit(spins, l2):
    fit = jr.fit_kinetic_ising(spins, l2=l2)
    expected = np.array([regression(spins[:-1].astype(float), y, l2) for y in spins[1:].T])
    np.testing.assert_allclose(np.c_[fit.couplings, fit.fields], expected, atol=2e-5)
    theta = spins[:-1] @ fit.couplings.T + fit.fields
    assert fit.log_likelihood == pytest.approx(-np.logaddexp(0, -2 * spins[1:] * theta).sum(), rel=1e-12)
    assert fit.converged
    assert fit.couplings.dtype == np.float64


def test_every_coding_gives_the_same_fit(spins):
    expected = jr.fit_kinetic_ising(spins).couplings
    for coded in (spins > 0, (spins > 0).astype(np.uint8), (spins + 1) / 2, spins.tolist(), pd.DataFrame(spins > 0)):
        np.testing.assert_array_equal(jr.fit_kinetic_ising(coded).couplings, expected)


def test_trials_keep_their_steps_apart(spins):
    trials = spins.reshape(-1, 3, 6)
    fit = jr.fit_kinetic_ising(trials)
    expected = regression(trials[:, :-1].reshape(-1, 6).astype(float), trials[:, 1:, 0].ravel(), 1)
    np.testing.assert_allclose(fit.couplings[0], expected[:6], atol=2e-5)
    np.testing.assert_array_equal(jr.fit_kinetic_ising(list(trials)).couplings, fit.couplings)
    assert fit.n_steps == 4000
    cells = np.fromiter(trials, object)
    np.testing.assert_array_equal(jr.fit_kinetic_ising(cells).couplings, fit.couplings)


def test_trials_that_look_transposed_get_a_note(spins):
    with pytest.warns(RuntimeWarning, match="30 units but no trial of over 6 rows"):
        jr.fit_kinetic_ising(spins.reshape(-1, 30, 6).swapaxes(1, 2))


def test_covariates_and_varying_fields_with_their_errors():
    rng = np.random.default_rng(0)
    covariate, offsets = rng.normal(50, 10, 100), np.repeat(rng.normal(0, 0.5, (4, 7)), 25, axis=0)
    fields = offsets + np.outer(covariate - 50, np.linspace(-0.05, 0.05, 7))
    trials = jr.simulate_kinetic_ising(TRUTH, 100, 30, fields=fields)[..., :6]
    fit = jr.fit_kinetic_ising(trials, covariates=covariate, field_window=25, l2=2, standard_errors=True)
    # The same model as one regression, with a column for each window.
    centre, spread, windows = covariate[:-1].mean(), covariate[:-1].std(), np.eye(4)[np.arange(99) // 25]
    design = np.c_[trials[:, :-1].reshape(-1, 6), np.tile(np.c_[(covariate[:-1] - centre) / spread, windows], (30, 1))]
    weights = regression(design, trials[:, 1:, 0].ravel(), 2)
    design = np.c_[design, np.ones(len(design))]
    covariance = np.linalg.inv(design.T / np.cosh(design @ weights) ** 2 @ design + np.diag([2] * 11 + [0]))
    field = np.r_[np.zeros(6), -centre / spread, np.zeros(4), 1]
    np.testing.assert_allclose(fit.couplings[0], weights[:6], atol=1e-4)
    np.testing.assert_allclose(fit.standard_errors[0], np.sqrt(np.diag(covariance))[:6], rtol=1e-4)
    assert fit.covariate_weights[0, 0] == pytest.approx(weights[6] / spread, abs=1e-5)
    assert fit.covariate_errors[0, 0] == pytest.approx(np.sqrt(covariance[6, 6]) / spread, rel=1e-4)
    assert fit.field_errors[0] == pytest.approx(np.sqrt(field @ covariance @ field), rel=1e-4)
    np.testing.assert_allclose(fit.fields[0] + fit.field_offsets[:, 0], field @ weights + weights[7:11], atol=1e-4)
    assert jr.held_out_likelihood(fit, trials, covariate) == pytest.approx(fit.log_likelihood, rel=1e-10)
    again = jr.simulate_kinetic_ising(fit, 100, 30, covariates=covariate, seed=1)
    assert np.corrcoef(again.mean(axis=0).ravel(), trials.mean(axis=0).ravel())[0, 1] > 0.7


def test_simulated_steps_follow_the_model(whole):
    theta = whole[:-1] @ TRUTH.T
    residual = (whole[1:] - np.tanh(theta)).T @ np.c_[whole[:-1], np.ones(len(theta))]
    assert np.abs(residual / np.sqrt((1 / np.cosh(theta) ** 2).sum(axis=0))[:, None]).max() < 4
    np.testing.assert_array_equal(jr.simulate_kinetic_ising(TRUTH, 100, 30)[0], whole[:100])


def test_int8_spins_are_checked_like_any_others():
    for row, message in ([1, 2], "holds 2"), ([1, -128], "holds -128"), ([0, -1], "both 0 and -1"):
        with pytest.raises(ValueError, match=message):
            jr.fit_kinetic_ising(np.array([[1, -1], row], np.int8))


def test_hidden_unit_is_recovered(whole, spins, hidden_fit):
    observed, from_hidden = block_errors(hidden_fit.couplings, TRUTH, 6)
    assert observed < 0.5 * relative_error(jr.fit_kinetic_ising(spins).couplings, TRUTH[:6, :6])
    assert from_hidden < 0.1
    assert np.mean(hidden_fit.hidden_states[:, 0] * matched(hidden_fit.couplings, TRUTH, 6)[1][6] == whole[:, 6]) > 0.9
    assert hidden_fit.converged
    assert hidden_fit.method == "exact"


def test_slow_hidden_units_are_found_past_a_lesser_maximum():
    """Up and down states in sparse spikes. The first start alone ends with 1.7 times the error."""
    rng = np.random.default_rng(31)
    truth = rng.normal(0, 0.1, (18, 18))
    truth[:15, 15:] = np.abs(rng.normal(0, 0.8, (15, 3))) * (rng.random((15, 3)) < 0.5)
    truth[range(15, 18), range(15, 18)] = 1.5
    fields, rows = np.r_[truth[:15].sum(axis=1) - 2, truth[15:, :15].sum(axis=1) - 0.3], [-np.ones(18)]
    for noise in rng.logistic(size=(6000, 18)) / 2:
        rows.append(np.where(truth @ rows[-1] + fields > noise, 1, -1))
    rows = np.array(rows[1:])
    with pytest.warns(RuntimeWarning, match="separable"):
        fits = jr.fit_kinetic_ising(rows[:, :15], 3), jr.fit_kinetic_ising(rows)
    error, floor = (relative_error(fit.couplings[:15, :15], truth[:15, :15]) for fit in fits)
    assert error < 1.15 * floor


def test_likelihood_carries_across_chunks(spins, hidden_fit):
    both = np.array([[*row, z] for row in spins for z in (-1, 1)]).reshape(-1, 2, 7)
    theta = both[:-1] @ hidden_fit.couplings.T + hidden_fit.fields
    message, expected = np.full(2, 0.5), 0.0
    for moves in np.prod((1 + both[1:, None] * np.tanh(theta)[:, :, None]) / 2, axis=-1):
        message = message @ moves
        expected, message = expected + np.log(message.sum()), message / message.sum()
    assert hidden_fit.log_likelihood == pytest.approx(expected, rel=1e-11)
    assert jr.held_out_likelihood(hidden_fit, spins) == pytest.approx(expected, rel=1e-11)


@pytest.fixture(scope="module")
def larger(hidden_fit):
    """The same model, with ten more hidden units that do nothing."""
    idle = {name: np.pad(getattr(hidden_fit, name), (0, 10)) for name in ("couplings", "fields")}
    return replace(hidden_fit, n_hidden=11, covariate_weights=np.zeros((17, 0)), **idle)


def test_particles_take_over_past_ten_hidden_units(spins, hidden_fit, larger):
    estimate, exact = (jr.held_out_likelihood(fit, spins[:200]) for fit in (larger, hidden_fit))
    assert 0 < abs(estimate - exact) < 2


def test_an_accelerator_filters_trials_side_by_side_with_the_same_draws(spins, larger):
    trials = np.split(spins[:700], [1, 300, 301, 420, 690])
    expected = jr.held_out_likelihood(larger, trials)
    with device.emulating(device.Accelerator("gpu", 2**30)):
        assert jr.held_out_likelihood(larger, trials) == pytest.approx(expected, rel=1e-12)


def test_an_accelerator_leaves_a_few_trials_to_the_host(whole, monkeypatch):
    monkeypatch.setattr("jaxrel.analysis.networks.simulate_kinetic._block_program._for_others", None)
    with device.emulating(device.Accelerator("gpu", 2**30)):
        np.testing.assert_array_equal(jr.simulate_kinetic_ising(TRUTH, 6000), whole)


def test_tap_says_when_it_has_gone_astray(spins, monkeypatch):
    monkeypatch.setattr("jaxrel.analysis.networks.hidden._RATE", 100)
    with pytest.warns(RuntimeWarning, match="do not use it|not converged"):
        fit = jr.fit_kinetic_ising(spins[:2000], 1, method="tap", max_iterations=10)
    assert "do not use it" in fit.notes[0]


def test_hidden_means_come_back_by_trial(spins):
    fit = jr.fit_kinetic_ising([spins[:5], spins[5:]], 1, hidden_couplings=False, n_starts=2)
    np.testing.assert_allclose(fit.hidden_means[0], over_all_paths(fit.couplings, fit.fields, spins[:5])[3], atol=1e-9)
    assert fit.couplings[6, 6] == 0


@pytest.mark.parametrize(("method", "loss"), [("stochastic", 1), ("tap", 100), ("mean_field", 100)])
def test_other_methods_come_near_the_exact_fit(spins, method, loss):
    exact, fit = (jr.fit_kinetic_ising(spins[:2000], 1, method=x) for x in ("exact", method))
    assert fit.converged
    assert exact.log_likelihood - loss < fit.log_likelihood < exact.log_likelihood + 0.5
    # These couplings sum to almost zero, so the rule for the sign can fall either way in two fits that agree.
    assert min(exact.couplings[:6, 6].sum(), fit.couplings[:6, 6].sum()) > 0
    sign = np.sign(exact.couplings[:6, 6] @ fit.couplings[:6, 6])
    assert np.corrcoef(exact.hidden_means[:, 0], sign * fit.hidden_means[:, 0])[0, 1] > 0.95


def test_sweep_finds_the_hidden_unit(spins):
    sweep = jr.choose_hidden_units(spins, 1)
    assert (sweep.best, sweep.n_held_out) == (1, 1200)
    assert sweep.held_out[1] - sweep.held_out[0] > 5 * sweep.standard_error[0]
    alone = jr.choose_hidden_units(np.random.default_rng(0).random((1500, 6)) < 0.4, [0, 1])
    assert alone.best == 0
    assert alone.training[1] > alone.training[0]
    ax = jr.plot.hidden_unit_sweep(sweep, Figure().add_subplot())
    assert ax.get_legend().get_texts()[1].get_text() == "chosen: 1"


@pytest.mark.parametrize("options", [{}, {"l2": 0}, {"n_hidden": 1}])
def test_silent_unit_has_no_couplings_and_a_note(spins, options):
    frame = pd.DataFrame(spins > 0, columns=list("abcdef")).assign(c=False)
    with pytest.warns(RuntimeWarning, match="unit c never changed"):
        fit = jr.fit_kinetic_ising(frame, **options)
    np.testing.assert_allclose([fit.couplings[2], fit.couplings[:, 2]], 0, atol=1e-12)
    assert -10 < fit.fields[2] < -2
    assert fit.converged
    assert "never changed" in repr(fit)


def test_inputs_that_never_vary_leave_the_errors_of_the_fields(spins):
    padded = np.c_[spins[:, :5], -np.ones(6000)]
    with pytest.warns(RuntimeWarning, match="unit 5 never changed"):
        fit = jr.fit_kinetic_ising(padded, covariates=np.full(6000, 3.0), standard_errors=True)
    design = np.c_[spins[:-1, :5], np.ones(5999)]
    theta = design @ regression(design[:, :5], spins[1:, 0], 1)
    covariance = np.linalg.inv(design.T / np.cosh(theta) ** 2 @ design + np.diag([1] * 5 + [0]))
    assert fit.field_errors[0] == pytest.approx(np.sqrt(covariance[5, 5]), rel=1e-4)


def test_a_unit_that_fires_in_the_first_row_is_not_called_silent(spins):
    with pytest.warns(RuntimeWarning, match="separable|unit 5 changed only in a trial's first row"):
        fit = jr.fit_kinetic_ising(np.c_[spins[:, :5] > 0, np.arange(6000) == 0])
    assert "couplings to there are left at 0" in fit.notes[1]
    np.testing.assert_allclose(fit.couplings[5], 0, atol=1e-12)


@pytest.mark.parametrize("l2", [1, 0])
@pytest.mark.parametrize(("sources", "note"), [([1], "coupling 1 -> 0"), ([1, 2, 3], "unit 0")])
def test_separable_data_give_finite_couplings_and_a_note(sources, note, l2):
    rows = np.random.default_rng(0).choice([-1, 1], (1500, 6))
    rows[1:, 0] = np.sign(rows[:-1, sources].sum(axis=1))
    with pytest.warns(RuntimeWarning, match=f"separable for (the )?{note}"):
        fit = jr.fit_kinetic_ising(rows, l2=l2)
    assert 2 < fit.couplings[0, 1] < 30


def test_copies_of_a_unit_share_its_effect(spins):
    with pytest.warns(RuntimeWarning, match="copies"):
        fit = jr.fit_kinetic_ising(spins[:, [0, 1, 2, 3, 4, 4]], l2=0)
    np.testing.assert_allclose(fit.couplings[:, 4], fit.couplings[:, 5], atol=1e-9)


@pytest.mark.parametrize("options", [{}, {"n_hidden": 1}, {"n_hidden": 1, "method": "stochastic"}])
def test_a_fit_that_has_not_converged_says_so(spins, options):
    with pytest.warns(RuntimeWarning, match="not converged"):
        fit = jr.fit_kinetic_ising(spins[:2000], max_iterations=3, **options)
    assert not fit.converged
    assert "not converged" in fit.notes[-1]


GOOD = np.eye(4)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (2 * GOOD, {}, "row 0, column 0 holds 2.0; for spike counts"),
        (GOOD / 2, {}, "holds 0.5"),
        (np.where(GOOD, np.nan, 1), {}, "missing"),
        ([[0, 1], [-1, 1]], {}, "both 0 and -1"),
        ([GOOD, 2 * GOOD - 1], {}, "both 0 and -1"),
        ([["0", "1"]], {}, "not text"),
        ([0, 1, 1], {}, r"shape \(3,\)"),
        ([GOOD, np.eye(3)], {}, "trial 1 has shape"),
        (GOOD[:1], {}, "at least two rows"),
        (np.ones((3, 5000)), {}, "transpose"),
        (np.eye(6, 300), {}, "only 6 rows.*transpose"),
        (GOOD, {"covariates": {"speed": [1, 2, 3, 4]}}, "pass a DataFrame"),
        (GOOD, {"n_hidden": -1}, "n_hidden"),
        (GOOD, {"n_hidden": 11, "method": "exact"}, "up to 10"),
        (np.ones((10**6, 1), bool), {"n_hidden": 10, "method": "exact"}, "GiB"),
        (GOOD, {"n_hidden": 1, "method": "tap", "hidden_couplings": True}, "unsound"),
        (GOOD, {"n_hidden": 1, "standard_errors": True}, "no hidden units"),
        (GOOD, {"covariates": [1, 2, 3]}, "a row for each time"),
        (GOOD, {"covariates": [1, 2, 3, np.inf]}, "finite"),
        (GOOD, {"field_window": 1}, "needs repeats"),
        (GOOD, {"l2": -1}, "l2"),
    ],
)
def test_bad_input_is_refused(data, options, message):
    with pytest.raises(ValueError, match=message):
        jr.fit_kinetic_ising(data, **options)


def test_command_reads_trials_and_writes_files(run, spins, tmp_path):
    frame = pd.DataFrame(spins > 0, columns=["=a", "$b$", *"cdef"]).assign(Trial=np.arange(6000) // 2000)
    frame.to_csv(source := tmp_path / "spins.csv", index=False)
    files = "--output", tmp_path / "w.csv", "--states", tmp_path / "z.csv", "--plot", tmp_path / "w.svg"
    status, out, _ = run("network", source, "--hidden", 1, "--choose", "--json", *files)
    fit, figures = jr.fit_kinetic_ising(spins.reshape(3, -1, 6), 1), json.loads(out)
    assert (status, figures["n_steps"], figures["sweep"]["best"]) == (0, 5997, 1)
    np.testing.assert_array_equal(figures["couplings"], fit.couplings)
    assert pd.read_csv(tmp_path / "w.csv").iloc[1].tolist() == ["$b$", "'=a", pytest.approx(fit.couplings[0, 1])]
    np.testing.assert_allclose(pd.read_csv(tmp_path / "z.csv")["hidden 1"], fit.hidden_means.ravel())
    assert "$b$" in (tmp_path / "w.svg").read_text()


def test_command_bins_spike_times(run, spins, tmp_path):
    step, unit = np.nonzero(spins > 0)
    pd.DataFrame({"unit": unit, "time": (step + 0.5) / 100}).to_csv(source := tmp_path / "spikes.csv", index=False)
    status, out, _ = run("network", source, "--bin", 0.01, "--start", 0, "--stop", 60, "--top", 30)
    assert status == 0
    assert f"1 -> 0 {jr.fit_kinetic_ising(spins).couplings[0, 1]:.4f}" in " ".join(out.split())
    status, _, error = run("network", source)
    assert status == 1
    assert "--bin" in error


@pytest.fixture
def as_accelerator(monkeypatch):
    """Call it to take an accelerator's route from then on. It gives a list that grows with each fetch or wait."""

    def switch():
        waits, array = [], type(jax.numpy.zeros(()))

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
    "exact": lambda spins, **options: jr.fit_ising(spins, **options),
    "pseudolikelihood": lambda spins, **options: jr.fit_ising(spins, "pseudolikelihood", **options),
    "potts": lambda spins, **options: jr.direct_couplings(
        spins > 0, "pseudolikelihood", weights=np.ones(len(spins)), **options
    ),
}


@pytest.mark.filterwarnings("ignore:the fit has not converged")
@pytest.mark.parametrize("name", FITS)
def test_an_accelerator_gets_the_same_fit_without_a_fetch_per_iteration(name, spins, as_accelerator):
    expected, waits, counts = FITS[name](spins), as_accelerator(), []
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
def test_an_accelerator_is_not_waited_for_within_a_round_of_sweeps(spins, as_accelerator):
    def fit(n_sweeps):
        return jr.fit_kinetic_ising(spins[:500], 1, method="mean_field", max_iterations=n_sweeps).couplings

    expected, waits = fit(200), as_accelerator()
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
    expected, waits, counts = run(6000), as_accelerator(), []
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
