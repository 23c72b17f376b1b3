"""Results as short text, as tables and as plots."""

import html
from importlib import import_module
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from jaxrel.records.types import Base, Which

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


def show(value: object) -> str:
    """A number to six digits, or an array cut short."""
    array = np.asarray(value)
    if array.ndim == 0:
        return f"{array:.6g}" if array.dtype.kind == "f" else repr(value if array.dtype.kind in "OU" else array.item())
    return np.array2string(array, precision=4, threshold=20, edgeitems=3, separator=", ").replace("\n", "")


def spelled_out(text: str) -> str:
    """`text` with an escape in place of each control character."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def describe(record: object, *names: str, is_batch: bool = True, **whole: object) -> str:
    """A `repr` made of the values in `whole`, which are never cut short, and of the named attributes.

    It adds a unit that was chosen, and the record's `names` unless they are not those of a batch's samples.
    """
    shown = {name: repr(value) for name, value in whole.items()} | {name: show(getattr(record, name)) for name in names}
    samples = getattr(record, "names", None) if is_batch else None
    if isinstance(samples, np.ndarray) and any(np.shape(getattr(record, name)) == samples.shape for name in names):
        shown = {"names": show(samples)} | shown
    if (base := getattr(record, "base", None)) is not None:
        shown["unit"] = repr(unit_name(base))
    return f"{type(record).__name__}({', '.join(f'{name}={text}' for name, text in shown.items())})"


def note_lines(notes: tuple[str, ...]) -> str:
    """A line for each note, to end a `repr`."""
    return "".join(f"\nnote: {note}" for note in notes)


def unit_name(base: Base) -> str:
    """What to call the unit of an entropy, in a label or a heading."""
    named: dict[Base, str] = {None: "nats", 2: "bits", "sample": "over log M"}
    return named.get(base) or f"base {base:g}"


def sample_names(names: np.ndarray | None, n_samples: int) -> np.ndarray:
    """What a table calls the samples of a batch: their names, or else their flat positions."""
    return np.arange(n_samples) if names is None else names


def position(sample: Which, names: np.ndarray | None) -> int | tuple[int, ...]:
    """Where a sample is in its batch."""
    if not isinstance(sample, str):
        return sample
    listed = [] if names is None else names.tolist()
    if sample not in listed:
        raise ValueError(f"no sample is named {sample!r}; give a position, or one of the names {listed!r:.200}")
    return listed.index(sample)


def columns_of(record: object, *fields: str) -> "pd.DataFrame":
    """A table of the named attributes."""
    import pandas as pd

    return pd.DataFrame({name: np.ravel(getattr(record, name)) for name in fields})


def per_sample(record: object, *fields: str) -> "pd.DataFrame":
    """`columns_of`, with a row for each sample of the record's batch."""
    frame = columns_of(record, *fields)
    return frame.set_axis(sample_names(vars(record)["names"], len(frame))).rename_axis("sample")


def draw(function: str, record: object, ax: "Axes | None", **options: object) -> "Axes":
    """Call `function` of `jaxrel.plot`. It is imported only now, so that results need no matplotlib."""
    return getattr(import_module("jaxrel.plot"), function)(record, ax=ax, **options)


class Result:
    """What a function returns when one number or one array is not enough."""

    plotted_by: ClassVar[str]
    """The function of `jaxrel.plot` that draws it."""

    def plot(self, ax: "Axes | None" = None, **options: object) -> "Axes":
        """Draw the result on `ax`, or on a new figure. `options` are those of its function in `jaxrel.plot`."""
        return draw(self.plotted_by, self, ax, **options)


class Tabular(Result):
    """A result that a notebook shows as its summary above its table."""

    def to_frame(self) -> "pd.DataFrame":
        raise NotImplementedError

    def _repr_html_(self) -> str:
        table = self.to_frame().to_html(max_rows=20, max_cols=20, float_format="{:.6g}".format, border=0)
        # The classes stop the notebook from reading a $ in a label as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore"><code>{html.escape(repr(self))}</code>{table}</div>'
