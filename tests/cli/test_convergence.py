import json

import pandas as pd
import pytest


def test_convergence_prints_writes_and_draws(run, tmp_path):
    command = "convergence", "-p", "uniform:10", "-p", "zipf:2,50", "-s", "1e3", "-e", "plugin", "--samples", 4000
    status, out, _ = run(*command, "--output", tmp_path / "out.csv", "--plot", tmp_path / "out.svg")
    row = pd.read_csv(tmp_path / "out.csv").iloc[0]
    assert status == 0
    assert row["bias"] == pytest.approx(-9 / 2000, abs=4 * row["bias_se"])
    assert f"{row['bias']:+.4f}" in out
    assert json.loads(run(*command, "--json")[1])["rows"][0]["bias"] == pytest.approx(row["bias"])
    assert "zipf:2,50" in (tmp_path / "out.svg").read_text()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["-p", "gauss:1"], "unknown population"),
        (["-p", "zipf"], "zipf:EXPONENT[,N_STATES]"),
        (["-p", "geometric:2"], "between 0 and 1"),
        (["-s", "10.5"], "--size must be a whole number"),
        (["-e", "best"], "unknown estimator"),
    ],
)
def test_convergence_names_bad_options(run, options, cause):
    status, _, err = run("convergence", *options)
    assert (status, err.count("\n")) == (1, 1)
    assert cause in err
