"""Results as short text and as tables."""

import html
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import pandas as pd


def show(value: object) -> str:
    """A number to six digits, or an array cut short."""
    array = np.asarray(value)
    if array.ndim == 0:
        return f"{array:.6g}" if array.dtype.kind == "f" else repr(value if array.dtype.kind in "OU" else array.item())
    return np.array2string(array, precision=4, threshold=8, edgeitems=3, separator=", ").replace("\n", "")


def spelled_out(text: str) -> str:
    """`text` with an escape in place of each control character."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def describe(record: object, *names: str) -> str:
    """A `repr` made of the named attributes."""
    return f"{type(record).__name__}({', '.join(f'{name}={show(getattr(record, name))}' for name in names)})"


def sample_names(names: np.ndarray | None, n_samples: int) -> np.ndarray:
    """What a table calls the samples of a batch: their names, or else their flat positions."""
    return np.arange(n_samples) if names is None else names


def columns_of(record: Any, *fields: str) -> "pd.DataFrame":
    """A table of the named attributes."""
    import pandas as pd

    return pd.DataFrame({name: np.ravel(getattr(record, name)) for name in fields})


def per_sample(record: Any, *fields: str) -> "pd.DataFrame":
    """`columns_of`, with a row for each sample of the record's batch."""
    frame = columns_of(record, *fields)
    return frame.set_axis(sample_names(record.names, len(frame))).rename_axis("sample")


class Tabular:
    """A result that a notebook shows as its summary above its table."""

    def to_frame(self) -> "pd.DataFrame":
        raise NotImplementedError

    def _repr_html_(self) -> str:
        table = self.to_frame().to_html(max_rows=20, max_cols=20, float_format="{:.6g}".format, border=0)
        # The classes stop the notebook from reading a $ in a label as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore"><code>{html.escape(repr(self))}</code>{table}</div>'
