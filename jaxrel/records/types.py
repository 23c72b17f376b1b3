"""The types that results share."""

from typing import TYPE_CHECKING, Literal, TypeAlias

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

Base: TypeAlias = float | Literal["sample"] | None
"""The unit of an entropy: None for nats, a logarithm's base such as 2 for bits, or "sample" to divide by log M."""

PerSample: TypeAlias = np.ndarray | np.number
"""One number for a lone sample; for a batch, an array with the batch's leading axes."""

BySample: TypeAlias = "PerSample | pd.Series"
"""As `PerSample`, but a Series if the samples have names."""

Which: TypeAlias = str | int | tuple[int, ...]
"""One sample of a batch, by name or by position."""
