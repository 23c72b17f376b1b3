"""A table of series, prices or correlations, as a correlation matrix."""

import logging
from typing import TYPE_CHECKING

import numpy as np

from jaxrel.analysis.clustering.correlations import check_series

if TYPE_CHECKING:
    import pandas as pd

note = logging.getLogger("jaxrel").info


def _drifts(series: np.ndarray) -> bool:
    """Whether most columns wander like prices: their steps are far smaller than their spread."""
    steps = np.diff(series, axis=0).var(axis=0)
    return len(series) >= 20 and bool(np.mean(steps < 0.25 * series.var(axis=0)) > 0.5)


def correlation_of(table: "pd.DataFrame", holds: str | None, max_return: float | None = None) -> "pd.DataFrame":
    """The correlations of a `table` that `holds` "series", "prices" or a "correlation" matrix; None if unknown."""
    values, names = table.to_numpy(), table.columns
    check_series(len(names))
    if holds is None and len(values) == len(names):
        if np.allclose(values, values.T, 1e-3, 0) or np.mean(np.isclose(values.diagonal(), 1)) > 0.9:
            note("read the table as a correlation matrix (--holds series reads its columns as series)")
            holds = "correlation"
    elif holds is None and np.allclose(abs(values).max(axis=0), 1) and np.all(np.isclose(values, 1).sum(axis=0) == 1):
        raise ValueError("this looks like part of a correlation matrix; give a square one, or pass --holds series")
    if holds == "correlation":
        return table
    if holds is None and _drifts(values):
        raise ValueError(
            "these columns drift like prices or running sums, whose correlations are mostly chance; pass --holds prices"
            " to use their log returns, or --holds series to use them as they are"
        )
    if holds == "prices":
        if (wrong := values <= 0).any():
            row, column = np.argwhere(wrong)[0]
            raise ValueError(f"line {table.index[row]}: the price of {names[column]} is not above 0")
        values = np.diff(np.log(values), axis=0)
        jumps = np.abs(values) > (0.35 if max_return is None else max_return)
        if max_return is not None:
            values[jumps] = 0
            note(f"set {jumps.sum():,} log returns above {max_return:g} in size to 0")
        elif jumps.any():
            note(f"{jumps.sum():,} log returns are above 0.35 in size; if they are splits, pass --max-return 0.35")
    if len(values) < 3:
        raise ValueError("a correlation needs at least 3 observations of each series")
    if (constant := np.ptp(values, axis=0) == 0).any():
        raise ValueError(f"series {names[constant.argmax()]} is constant, so it has no correlation; leave it out")
    return type(table)(np.atleast_2d(np.corrcoef(values, rowvar=False)), names, names)
