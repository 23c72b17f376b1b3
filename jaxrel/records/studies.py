"""Results of studies on known populations."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from jaxrel.records.display import Tabular, describe, unit_name
from jaxrel.records.types import Base

if TYPE_CHECKING:
    import pandas as pd


class Performance(NamedTuple):
    """How one estimator did on one population at one sample size. A name ending in `_se` is a standard error."""

    population: str
    sample_size: int
    estimator: str
    truth: float
    """The population's value; its mean, if it varies between samples."""
    bias: float
    bias_se: float
    rmse: float
    rmse_se: float
    coverage: float
    coverage_se: float
    width: float
    """The interval's median width."""
    interval: str
    """"own" if the estimator gives one. "spread" is the estimate plus or minus z times its true standard deviation."""
    n_undefined: int
    """Samples with no finite estimate. They are left out of bias and RMSE, and count as not covered."""


@dataclass(frozen=True, eq=False, repr=False)
class Convergence(Tabular):
    """Estimators compared on shared samples."""

    rows: list[Performance]
    n_samples: int
    level: float
    base: Base = None
    """The unit of the estimates; None for nats."""
    quantity: str = "entropy"
    """What was estimated: "entropy", "information" or "divergence"."""

    plotted_by = "convergence"

    def to_frame(self) -> "pd.DataFrame":
        """One row per population, sample size and estimator."""
        import pandas as pd

        return pd.DataFrame(self.rows)

    def __repr__(self) -> str:
        table = self.to_frame()[["population", "sample_size", "estimator", "bias", "rmse", "coverage"]]
        heading = describe(self, "quantity", "n_samples", "level", unit=unit_name(self.base))
        return f"{heading}\n{table.to_string(index=False, float_format='{:.4g}'.format)}"


@dataclass(frozen=True, eq=False, repr=False)
class Scaling(Tabular):
    """How the partitions K and Q* grow with the sample. Arrays are `(sample sizes, samples)`."""

    sample_sizes: np.ndarray
    n_classes: np.ndarray
    """The number of blocks of K."""
    n_blocks: np.ndarray
    """The number of blocks of Q*."""
    overlap: np.ndarray
    """How many of the commonest blocks, in a row, are the same in both."""
    relevance: np.ndarray
    """The posterior mean of H[Q*]."""
    base: Base = None

    plotted_by = "scaling"

    def _quantities(self) -> dict[str, np.ndarray]:
        return {"n_classes": self.n_classes, "n_blocks": self.n_blocks, "overlap": self.overlap}

    @property
    def exponents(self) -> dict[str, float]:
        """The slope of the log of each mean against log M, by least squares; NaN if a mean is 0."""
        means = {name: values.mean(axis=1) for name, values in self._quantities().items()}
        log_size = np.log(self.sample_sizes)
        return {name: float(np.polyfit(log_size, np.log(y), 1)[0]) if y.all() else np.nan for name, y in means.items()}

    def to_frame(self) -> "pd.DataFrame":
        """The means and their standard errors, by sample size."""
        import pandas as pd

        frame = pd.DataFrame(index=pd.Index(self.sample_sizes, name="sample_size"))
        for name, values in (self._quantities() | {"relevance": self.relevance}).items():
            frame[name] = values.mean(axis=1)
            frame[f"{name}_se"] = pd.DataFrame(values).sem(axis=1).to_numpy()
        return frame

    def __repr__(self) -> str:
        slopes = ", ".join(f"{name} ~ M^{value:.3f}" for name, value in self.exponents.items())
        return f"{describe(self, 'sample_sizes')[:-1]}, {slopes})"
