"""A result as a tree of JSON values and plain arrays.

Each dict in the tree is a node. Its key "@" names a record or one of `decode.BUILDERS`, and its other keys are that
builder's arguments. Many labels are stored by column, in a few arrays for each type among them.
"""

import math
import sys
from collections.abc import Hashable, Iterable, Mapping, Sequence, Sized
from itertools import chain
from operator import attrgetter
from typing import TYPE_CHECKING, TypeAlias, TypeGuard, TypeVar

import numpy as np

from jaxrel.analysis.inputs.containers import is_pandas
from jaxrel.analysis.inputs.unique import numbering, numbers_of
from jaxrel.io.saved.kinds import (
    COMPOUNDS,
    NULLABLE_DTYPES,
    Unsupported,
    field_names,
    pandas,
    record_classes,
    type_name,
)

if TYPE_CHECKING:
    import pandas as pd

Tree: TypeAlias = "bool | int | float | str | np.ndarray | np.generic | Sequence[Tree] | Mapping[str, Tree] | None"
Item = TypeVar("Item")

_PLAIN_KINDS = "biufcmMSU"  # of the dtypes that an .npy file holds exactly
_FEW = 100  # labels, which the manifest lists as they are


def _node(builder: str, /, **arguments: Tree) -> Tree:
    return {"@": builder, **arguments}


def _is_json(value: object) -> bool:
    """Whether every reader of JSON gives `value` back exactly."""
    if type(value) is str:
        return value.isprintable()  # JSON would join two surrogates
    if type(value) is int:
        return abs(value) <= 2**53
    if type(value) is float:
        return math.isfinite(value)
    return value is None or type(value) is bool


def _is_record(value: object) -> bool:
    return record_classes().get(type(value).__name__) is type(value)


def _is_array(value: object) -> bool:
    is_jax = "jax" in sys.modules and isinstance(value, sys.modules["jax"].Array)
    return is_jax or (isinstance(value, np.ndarray) and value is not np.ma.masked)


def _is_scalar(value: object) -> bool:
    return isinstance(value, np.number | np.bool_ | np.datetime64) and value.dtype.kind in _PLAIN_KINDS


def encode(value: object) -> Tree:
    """The tree of a result, or of any part of one."""
    if isinstance(value, np.generic) and _is_scalar(value):
        return value
    if (value is None or isinstance(value, int | float | str)) and _is_json(value):
        return value
    if _is_record(value):
        return _node(type(value).__name__, **{name: encode(getattr(value, name)) for name in field_names(type(value))})
    if _is_array(value):
        return _masked(value) if isinstance(value, np.ma.MaskedArray) else _array(np.asarray(value))
    if isinstance(value, dict):
        return _node("dict", keys=_column(list(value)), values=_column(list(value.values())))
    if type(value) is list:
        return _column(value)
    if type(value) is tuple:
        return _node("tuple", items=_column(value))
    if is_pandas(value, "Series"):
        return _series(value)
    if is_pandas(value, "DataFrame"):
        return _frame(value)
    return _node("label", column=_column_of_one_type([value]))


def _array(array: np.ndarray) -> Tree:
    if array.dtype.kind in _PLAIN_KINDS:
        return array
    if array.dtype.kind == "O":
        return _node("objects", shape=array.shape, items=_column(array.ravel().tolist()))
    if array.dtype.kind == "T":
        options = {name: getattr(array.dtype, name) for name in ("na_object", "coerce") if hasattr(array.dtype, name)}
        return _node("string array", objects=_array(array.astype(object)), options=encode(options))
    raise Unsupported(f"an array of type {array.dtype}")


def _masked(array: np.ma.MaskedArray) -> Tree:
    # The default may not fit the dtype, as 999999 does not fit 8 bits.
    is_default = np.array_equal(array.fill_value, np.ma.default_fill_value(array))
    fill_value = None if is_default else array.fill_value
    return _node("masked", data=_array(array.data), mask=np.ma.getmask(array), fill_value=encode(fill_value))


def _column(values: Sequence[object]) -> Tree:
    """The tree of a list of anything."""
    if len(values) <= _FEW and all(map(_is_json, values)):
        return list(map(encode, values))
    return _mixed(values, map(type, values)) or _column_of_one_type(values)


def _mixed(values: Sequence[object], kinds: Iterable[Hashable]) -> Tree:
    """A column for each of the values' `kinds`, and which column each value is in. None if there is only one."""
    distinct: dict[Hashable, int] = numbering()
    which = numbers_of(kinds, distinct)
    if len(distinct) == 1:
        return None
    objects = np.fromiter(values, object, len(values))
    columns = [_column(objects[which == code].tolist()) for code in range(len(distinct))]
    return _node("mixed", which=which.astype(np.min_scalar_type(len(distinct))), columns=columns)


def _all_are(values: Sequence[object], kind: type[Item]) -> TypeGuard[Sequence[Item]]:
    """Whether values of one type are of exactly this one. A subclass could not be built again."""
    return type(values[0]) is kind


def _lengths(values: Iterable[Sized]) -> np.ndarray:
    lengths = np.fromiter(map(len, values), np.int64)
    return lengths.astype(np.min_scalar_type(lengths.max()))


def _column_of_one_type(values: Sequence[object]) -> Tree:
    first = values[0]
    if _all_are(values, str):
        utf8 = "".join(values).encode(errors="surrogatepass")
        return _node("texts", utf8=np.frombuffer(utf8, np.uint8), lengths=_lengths(values))
    if _all_are(values, bytes):
        return _node("byte strings", joined=np.frombuffer(b"".join(values), np.uint8), lengths=_lengths(values))
    if _all_are(values, tuple):
        return _node("tuples", items=_column(list(chain.from_iterable(values))), lengths=_lengths(values))
    if _all_are(values, frozenset):
        return _node("frozensets", tuples=_column(list(map(tuple, values))))
    if _all_are(values, int):
        return _integers(values)
    if type(first) in (bool, float, complex):
        return _node("numbers", array=np.array(values))
    if _is_scalar(first):  # times of one type may differ in their unit
        return _mixed(values, map(attrgetter("dtype"), values)) or _node("scalars", array=np.array(values))
    if (name := type_name(type(first))) in COMPOUNDS:
        return _node("compounds", kind=name, parts=[_column(list(map(part, values))) for part in COMPOUNDS[name].parts])
    is_container = type(first) is list or isinstance(first, dict) or is_pandas(first, "Series", "DataFrame")
    if is_container or _is_record(first) or _is_array(first):
        return list(map(encode, values))
    raise Unsupported(f"{first!r:.80}, of type {name}")


def _integers(values: Sequence[int]) -> Tree:
    narrowest = np.min_scalar_type(min(min(values), -max(values) - 1))
    if narrowest.kind == "O":  # Python refuses to write thousands of decimal digits
        return _node("long integers", hexadecimal=_column(list(map(hex, values))))
    return _node("numbers", array=np.array(values, narrowest))


def _pandas_values(values: "pd.Series | pd.Index") -> Tree:
    if isinstance(values.dtype, np.dtype):
        return _array(values.to_numpy())
    if values.dtype == "category":
        array = values.array
        return _node("categorical", codes=array.codes, categories=_index(array.categories), ordered=bool(array.ordered))
    items = values.array.astype(object).tolist()
    named = str(values.dtype) if str(values.dtype) in NULLABLE_DTYPES else None
    if not named and pandas().array(items).dtype != values.dtype:
        raise Unsupported(f"pandas values of type {values.dtype}")
    return _node("pandas array", items=_column(items), dtype=named)


def _index(index: "pd.Index") -> Tree:
    if is_pandas(index, "MultiIndex"):
        return _node("multi-index", levels=[_index(index.get_level_values(level)) for level in range(index.nlevels)])
    return _node("index", values=_pandas_values(index), name=encode(index.name))


def _series(series: "pd.Series") -> Tree:
    return _node("series", values=_pandas_values(series), index=_index(series.index), name=encode(series.name))


def _frame(frame: "pd.DataFrame") -> Tree:
    dtypes = set(frame.dtypes)
    is_matrix = len(dtypes) == 1 and isinstance(dtypes.pop(), np.dtype)  # a table of counts may be very wide
    values = _array(frame.to_numpy()) if is_matrix else [_pandas_values(column) for _, column in frame.items()]
    return _node(
        "frame", values=values, index=_index(frame.index), columns=_index(frame.columns), attrs=encode(frame.attrs)
    )
