"""What each node of a saved tree is built by. Its arguments have been built already, and a column is a list."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from itertools import accumulate, pairwise, starmap
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from jaxrel.io.saved.kinds import COMPOUNDS, NULLABLE_DTYPES, Unsupported, field_names, pandas, record_classes

if TYPE_CHECKING:
    import pandas as pd

Item = TypeVar("Item")


def _look_up(table: Mapping[str, Item], name: str) -> Item:
    if name not in table:
        raise Unsupported(f"{name!r:.80}")
    return table[name]


def _pieces(joined: Sequence[object], lengths: np.ndarray) -> list[Sequence[object]]:
    if lengths.dtype.kind != "u" or lengths.sum() != len(joined):
        raise ValueError("the lengths of its labels do not add up")
    return [joined[start:stop] for start, stop in pairwise(accumulate(lengths.tolist(), initial=0))]


def _objects(shape: list[int], items: list[object]) -> np.ndarray:
    return np.fromiter(items, object, len(items)).reshape(shape)


def _mixed(which: np.ndarray, columns: list[list[object]]) -> list[object]:
    if np.bincount(which).tolist() != list(map(len, columns)):
        raise ValueError("the numbers of its labels do not add up")
    remaining = list(map(iter, columns))
    return [next(remaining[code]) for code in which.tolist()]


def _compounds(kind: str, parts: list[list[object]]) -> list[object]:
    return list(starmap(_look_up(COMPOUNDS, kind).build, zip(*parts, strict=True)))


def _pandas_array(items: list[object], dtype: str | None) -> "pd.api.extensions.ExtensionArray":
    if dtype is not None and dtype not in NULLABLE_DTYPES:
        raise Unsupported(f"{dtype!r:.80}")
    return pandas().array(items, dtype)


# These give each dtype, or pandas would guess another for objects.
def _index(values: np.ndarray, name: Hashable) -> "pd.Index":
    return pandas().Index(values, dtype=values.dtype, name=name)


def _series(values: np.ndarray, index: "pd.Index", name: Hashable = None) -> "pd.Series":
    return pandas().Series(values, index, dtype=values.dtype, name=name)


def _frame(
    values: np.ndarray | list[np.ndarray], index: "pd.Index", columns: "pd.Index", attrs: dict[Hashable, object]
) -> "pd.DataFrame":
    if isinstance(values, np.ndarray):
        frame = pandas().DataFrame(values, index, columns, dtype=values.dtype, copy=False)
    else:
        by_position = {position: _series(column, index) for position, column in enumerate(values)}
        frame = pandas().DataFrame(by_position, index).set_axis(columns, axis=1)
    frame.attrs = attrs
    return frame


BUILDERS: dict[str, Callable[..., object]] = {
    # One value
    "dict": lambda keys, values: dict(zip(keys, values, strict=True)),
    "tuple": lambda items: tuple(items),
    "label": lambda column: column[0],
    "objects": _objects,
    "string array": lambda objects, options: objects.astype(np.dtypes.StringDType(**options)),
    "masked": lambda data, mask, fill_value: np.ma.array(data, mask=mask, fill_value=fill_value),
    # A column
    "mixed": _mixed,
    "texts": lambda utf8, lengths: _pieces(utf8.tobytes().decode(errors="surrogatepass"), lengths),
    "byte strings": lambda joined, lengths: _pieces(joined.tobytes(), lengths),
    "tuples": lambda items, lengths: _pieces(tuple(items), lengths),
    "frozensets": lambda tuples: list(map(frozenset, tuples)),
    "numbers": lambda array: array.tolist(),
    "long integers": lambda hexadecimal: [int(text, 16) for text in hexadecimal],
    "scalars": lambda array: list(array),
    "compounds": _compounds,
    # pandas
    "pandas array": _pandas_array,
    "categorical": lambda codes, categories, ordered: pandas().Categorical.from_codes(codes, categories, ordered),
    "index": _index,
    "multi-index": lambda levels: pandas().MultiIndex.from_arrays(levels),
    "series": _series,
    "frame": _frame,
}


def decode(tree: object, read_array: Callable[[str], np.ndarray]) -> object:
    """The value that a part of a manifest stands for. A field that a record lacks there takes its default."""
    if isinstance(tree, list):
        return [decode(item, read_array) for item in tree]
    if not isinstance(tree, dict):
        return tree
    name = tree["@"]
    if name in ("array", "scalar"):
        array = read_array(tree["name"])
        return array if name == "array" else array[()]
    arguments = {key: decode(value, read_array) for key, value in tree.items() if key != "@"}
    if name in BUILDERS:
        return BUILDERS[name](**arguments)
    record = _look_up(record_classes(), name)
    if unknown := arguments.keys() - field_names(record):
        raise Unsupported(f"the field {min(unknown)!r:.80} of {name}")
    return record(**arguments)
