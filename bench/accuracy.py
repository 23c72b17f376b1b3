"""Measure the estimators and the interval: `python -m bench.accuracy` prints the tables of docs/methods/estimators.md.

None of these populations was used to choose the interval's constants.
"""

import numpy as np
import pandas as pd

import jaxrel as jr
from bench.inputs import darwin
from jaxrel import populations
from jaxrel.analysis.engine.statistics import ESTIMATORS

SIZES = 100, 300, 1000, 3000, 10_000
POPULATIONS = {
    "Zipf 1.1, 1e5 states": populations.zipf(1.1, 10**5),
    "Zipf 1.5, 1e6 states": populations.zipf(1.5),
    "Zipf 2.5, 1e6 states": populations.zipf(2.5),
    "uniform, 500 states": populations.uniform(500),
    "uniform, 5,000 states": populations.uniform(5000),
    "geometric 0.95": populations.geometric(0.95),
    "geometric 0.998": populations.geometric(0.998),
    "lognormal 1.5, 5,000 states": populations.lognormal(1.5, 5000, seed=1),
    "lognormal 3, 1e5 states": populations.lognormal(3, 10**5, seed=1),
    "Dirichlet 0.5, 3,000 states": populations.dirichlet(0.5, 3000, seed=1),
    "Dirichlet 0.05, 5,000 states": populations.dirichlet(0.05, 5000, seed=1),
    "Pitman-Yor 0.6, 20": populations.pitman_yor(0.6, 20, seed=1),
    "Darwin's words": darwin() / darwin().sum(),
}
SHOWN = ["Zipf 1.1, 1e5 states", "Zipf 2.5, 1e6 states", "uniform, 5,000 states", "Darwin's words"]


def print_rows(headings: list[str], rows: list[list[str]]) -> None:
    print(f"\n| {' | '.join(headings)} |\n|---|{'--:|' * (len(headings) - 1)}")
    for row in rows:
        print(f"| {' | '.join(row)} |")


def estimators(frame: pd.DataFrame) -> None:
    frame["relative"] = frame["rmse"] / frame.groupby(["population", "sample_size"])["rmse"].transform("min")
    rows = []
    for name, own in frame.groupby("estimator", sort=False):
        bias = own[own["sample_size"] == 1000].set_index("population")["bias"][SHOWN]
        typical = np.exp(np.log(own["relative"]).mean())
        figures = f"{typical:.1f}", f"{own['relative'].max():.0f}", f"{own['coverage'].mean():.0%}"
        rows.append([f"`{name}`", *(f"{value:+z.2f}" for value in bias), *figures])
    print_rows(["Method", *SHOWN, "Relative RMSE", "Worst", "Coverage"], rows)


def interval(frame: pd.DataFrame) -> None:
    rows = [
        [str(name), *(f"{row.coverage:.0%}, {row.width:.2f}" for row in own.itertuples())]
        for name, own in frame.groupby("population", sort=False)
    ]
    print_rows(["Population", *(f"M = {size:,}" for size in SIZES)], rows)
    worst, width = frame.loc[frame["coverage"].idxmin()], frame[frame["sample_size"] >= 300]["width"].median()
    print(f"\nMean coverage {frame['coverage'].mean():.1%}; median width from M = 300 up {width:.2f} nat.")
    print(f"Worst: {worst['coverage']:.1%}, on {worst['population']} at M = {worst['sample_size']:,}.")


def main() -> None:
    frame = jr.convergence(POPULATIONS, SIZES, list(ESTIMATORS), 1000).to_frame()
    estimators(frame)
    interval(frame[frame["interval"] == "own"])


if __name__ == "__main__":
    main()
