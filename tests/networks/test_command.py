"""`jaxrel network`."""

import json

import numpy as np
import pandas as pd
import pytest

import jaxrel as jr
from tests.networks.models import SPINS


def test_command_reads_trials_and_writes_files(run, spins, tmp_path):
    frame = pd.DataFrame(spins > 0, columns=["=a", "$b$", *"cdef"]).assign(Trial=np.arange(6000) // 2000)
    frame.to_csv(source := tmp_path / "spins.csv", index=False)
    options = "--hidden", 1, "--choose", "--json"
    files = "--output", tmp_path / "w.csv", "--states", tmp_path / "z.csv", "--plot", tmp_path / "w.svg"
    status, out, _ = run("network", source, *options, *files)
    figures = json.loads(out)
    fit = jr.fit_kinetic_ising(spins.reshape(3, -1, 6), 1, history=figures["sweep"]["history"])
    assert (status, figures["n_steps"], figures["sweep"]["best"]) == (0, 5997, 1)
    np.testing.assert_array_equal(figures["couplings"], fit.couplings)
    assert pd.read_csv(tmp_path / "w.csv").iloc[1, :3].tolist() == ["$b$", "'=a", pytest.approx(fit.couplings[0, 1])]
    assert (figures["surrogates"], figures["p_values"][0][0], np.shape(figures["significant"])) == (
        "trials",
        None,
        (7, 7),
    )
    np.testing.assert_allclose(pd.read_csv(tmp_path / "z.csv")["hidden 1"], fit.hidden_means.ravel())
    assert "$b$" in (tmp_path / "w.svg").read_text()


def test_command_bins_spike_times(run, spins, tmp_path):
    step, unit = np.nonzero(spins > 0)
    pd.DataFrame({"unit": unit, "time": (step + 0.5) / 100}).to_csv(source := tmp_path / "spikes.csv", index=False)
    status, out, _ = run("network", source, "--bin=0.01", "--start=0", "--stop=60", "--top=30", "--no-test")
    assert status == 0
    assert f"1 -> 0 {jr.fit_kinetic_ising(spins).couplings[0, 1]:.4f}" in " ".join(out.split())
    status, _, error = run("network", source)
    assert status == 1
    assert "--bin" in error


def test_command_lists_only_the_couplings_that_survive(run, tmp_path):
    spins = np.random.default_rng(0).random((6000, 6)) < 0.5
    np.save(source := tmp_path / "spins.npy", spins)
    out = " ".join(run("network", source)[1].split())
    assert "0 of the 30 couplings" in out
    assert "->" not in out
    spins[1::5, 2] = spins[::5, 4]
    np.save(source, spins)
    out = " ".join(run("network", source, "--sparse", "--fdr=0.001")[1].split())
    assert "keeps 1 of 30" in out
    assert "rate of 0.1%: 1 of the 30" in out
    assert (out.count("->"), out.count("4 -> 2")) == (1, 1)


def test_command_fits_the_equilibrium_model(run, tmp_path):
    np.save(source := tmp_path / "spins.npy", SPINS)
    status, out, _ = run("network", source, "--equilibrium")
    assert status == 0
    assert f"0 -- 1 {jr.fit_ising(SPINS).couplings[0, 1]:.4f}" in " ".join(out.split())
    figures = json.loads(run("network", source, "--equilibrium", "--potential", "--json")[1])
    assert figures["activity"]["model"] == pytest.approx(np.bincount((SPINS > 0).sum(axis=1)) / len(SPINS), abs=1e-5)
