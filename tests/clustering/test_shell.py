import json

import numpy as np
import pandas as pd
from scipy.cluster import hierarchy

import jaxrel as jr
from tests.oracles.clusters import series


def test_command_finds_planted_clusters_from_series_prices_or_correlations(run, tmp_path):
    returns = pd.DataFrame(series(0, signal=1) / 100).add_prefix("s")
    prices = np.exp(returns.cumsum()).set_axis(pd.date_range("2020", periods=200).rename("Day of trade"))
    returns.to_csv(tmp_path / "returns.csv", index=False, sep=";", decimal=",")
    with_total = pd.concat([returns, returns.sum().to_frame().T]).assign(remark=["a"] * 200 + ["Total"])
    with_total.to_csv(tmp_path / "total.csv", index=False)
    total, plain = (run("cluster", tmp_path / name, "--json")[1] for name in ("total.csv", "returns.csv"))
    assert total == plain
    returns.corr().to_csv(tmp_path / "matrix.csv")
    prices.to_csv(tmp_path / "prices.csv")
    for arguments in ["returns.csv"], ["matrix.csv"], ["prices.csv", "--holds", "prices"]:
        figures = json.loads(run("cluster", tmp_path / arguments[0], *arguments[1:], "--json")[1])
        assert figures["labels"] == [0, 1, 2, 3] * 6
    (returns.corr() * np.tri(24)).to_csv(tmp_path / "triangle.csv")
    returns.cumsum().to_csv(tmp_path / "sums.csv")
    assert "must be symmetric" in run("cluster", tmp_path / "triangle.csv")[2]
    assert "part of a correlation matrix" in run("cluster", tmp_path / "matrix.csv", "-c", "s0", "-c", "s1")[2]
    assert "running sums" in run("cluster", tmp_path / "sums.csv")[2]
    assert "--holds prices" in run("cluster", tmp_path / "prices.csv")[2]
    out = run("cluster", tmp_path / "matrix.csv", "--output", tmp_path / "o.csv", "--plot", tmp_path / "p.png")[1]
    assert "24 series fall into 4 clusters" in out
    assert pd.read_csv(tmp_path / "o.csv").columns.tolist() == ["series", "likeliest", "peak", "slope"]


def test_command_takes_clusterings_of_the_users_own(run, tmp_path):
    linkage = hierarchy.linkage(series(0).T)
    np.savetxt(tmp_path / "z.txt", linkage)
    figures = json.loads(run("cluster", tmp_path / "z.txt", "--holds", "linkage", "--json")[1])
    assert figures["peak"]["labels"] == jr.relevance_curve(linkage).peak_labels.tolist()
    (tmp_path / "k.csv").write_text("name,one,two\na,0,0\nb,0,0\nc,0,1\n")
    assert json.loads(run("cluster", tmp_path / "k.csv", "--holds", "labelings", "--json")[1])["curve"]["cut"] == [
        "one",
        "two",
    ]
