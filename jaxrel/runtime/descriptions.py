"""Text that says what a program computes, and that is the same in every process.

Only jaxrel's own code can be described by its name, since the source is known. Anything of the user's cannot.
"""

from dataclasses import fields, is_dataclass
from functools import partial
from pathlib import Path
from types import FunctionType, NoneType

import jax
import numpy as np

PACKAGE = Path(__file__).parents[1]

_KNOWN_PACKAGES = "builtins", "jax", "jaxrel", "numpy", "optax"


class ForeignError(Exception):
    """A value holds code or data that may be something else under the same name in another process."""


def describe(value: object) -> str:
    """Values with equal descriptions give the same program."""
    parts = _parts(value)
    return f"{_name(type(value))}({parts if isinstance(parts, str) else ', '.join(map(describe, parts))})"


def _name(kind: type) -> str:
    if kind.__module__.partition(".")[0] not in (*_KNOWN_PACKAGES, "functools", "jaxlib"):
        raise ForeignError(kind)
    return f"{kind.__module__}.{kind.__qualname__}"


def _parts(value: object) -> str | list[object]:
    """All that there is to know of a value, apart from its type."""
    match value:
        case NoneType() | int() | float() | str() | bytes() | np.generic() | np.dtype():
            return repr(value)
        case type():
            return _name(value)
        case tuple() | list():
            return list(value)
        case dict():
            return list(value.items())
        case jax.core.ShapedArray():
            return [value.shape, str(value.dtype), value.weak_type]
        case jax.tree_util.PyTreeDef():
            return [value.node_data(), value.children()]
        case partial():
            return [value.func, value.args, value.keywords]
        case FunctionType():
            return _function_parts(value)
        case jax.stages.Wrapped():
            return [vars(value).get("__wrapped__", object())]
        case _ if is_dataclass(value):
            return [getattr(value, field.name) for field in fields(value)]
    raise ForeignError(value)


def _function_parts(function: FunctionType) -> list[object]:
    """Where it stands in the source, to the column, and the values that it closes over."""
    code = function.__code__
    path = Path(code.co_filename)
    if not path.is_relative_to(PACKAGE):
        raise ForeignError(function)
    place = path.relative_to(PACKAGE).as_posix(), code.co_firstlineno, code.co_code, code.co_names, code.co_linetable
    closure = [cell.cell_contents for cell in function.__closure__ or ()]
    return [place, closure, function.__defaults__, function.__kwdefaults__]
