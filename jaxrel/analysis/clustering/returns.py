"""A table of series, prices or correlations, as a correlation matrix."""

import logging
from typing import TYPE_CHECKING

import numpy as np

from jaxrel._options import option
from jaxrel.analysis.clustering.correlations import check_series

if TYPE_CHECKING:
    import pandas as pd

note = logging.getLogger("jaxrel").info

_FEWEST_FOR_DRIFT = 20  # rows, to tell drift by
_DRIFTING_STEPS = 0.25  # of a series' variance; the steps of independent draws have twice its variance
_SPLIT = 0.35  # a larger log return may be a split that the prices are not adjusted for
_ROUNDING = 1e-3  # relative; a matrix that was written to few digits is symmetric to this
_UNIT_DIAGONAL = 0.9  # the share of ones on the diagonal that shows a correlation matrix


def _guess_content(values: np.ndarray) -> str:
    """What a table holds, if it shows that."""
    series, prices = (option(f"holds={content!r}") for content in ("series", "prices"))
    if values.shape[0] == values.shape[1]:
        if np.allclose(values, values.T, _ROUNDING, 0) or np.isclose(values.diagonal(), 1).mean() > _UNIT_DIAGONAL:
            note(f"read the table as a correlation matrix ({series} reads its columns as series)")
            return "correlation"
    elif np.allclose(abs(values).max(axis=0), 1) and np.all(np.isclose(values, 1).sum(axis=0) == 1):
        raise ValueError(f"this looks like part of a correlation matrix; give a square one, or pass {series}")
    drifts = np.diff(values, axis=0).var(axis=0) < _DRIFTING_STEPS * values.var(axis=0)
    if len(values) >= _FEWEST_FOR_DRIFT and drifts.mean() > 0.5:
        raise ValueError(
            f"these columns drift like prices or running sums, whose correlations are mostly chance; pass {prices}"
            f" to use their log returns, or {series} to use them as they are"
        )
    return "series"


def _log_returns(prices: "pd.DataFrame", max_return: float | None) -> np.ndarray:
    if (wrong := prices.to_numpy() <= 0).any():
        row, column = np.argwhere(wrong)[0]
        raise ValueError(f"line {prices.index[row]}: the price of {prices.columns[column]} is not above 0")
    returns = np.diff(np.log(prices.to_numpy()), axis=0)
    jumps = np.abs(returns) > (_SPLIT if max_return is None else max_return)
    if max_return is not None:
        returns[jumps] = 0
        note(f"set {jumps.sum():,} log returns above {max_return:g} in size to 0")
    elif jumps.any():
        remedy = option(f"max_return={_SPLIT}")
        note(f"{jumps.sum():,} log returns are above {_SPLIT} in size; if they are splits, pass {remedy}")
    return returns


def correlation_of(table: "pd.DataFrame", holds: str | None, max_return: float | None = None) -> "pd.DataFrame":
    """The correlations of a `table` that `holds` "series", "prices" or a "correlation" matrix; None if unknown."""
    names = table.columns
    check_series(len(names))
    holds = holds or _guess_content(table.to_numpy())
    if holds == "correlation":
        return table
    values = _log_returns(table, max_return) if holds == "prices" else table.to_numpy()
    if len(values) < 3:
        raise ValueError("a correlation needs at least 3 observations of each series")
    if (constant := np.ptp(values, axis=0) == 0).any():
        raise ValueError(f"series {names[constant.argmax()]} is constant, so it has no correlation; leave it out")
    return type(table)(np.atleast_2d(np.corrcoef(values, rowvar=False)), names, names)
