"""The user's own JAX functions, as parts of a program."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any


def name_of(function: Any) -> str:
    """What to call a function in results and errors."""
    if isinstance(function, partial):
        return name_of(function.func)
    return function if isinstance(function, str) else getattr(function, "__name__", type(function).__name__)


class UserFunction:
    """A function that selects a compiled program. Two partials of one function with equal options are the same."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function, self.name = function, name_of(function)
        self.identity: Hashable = id(function)  # safe from reuse, as this object keeps the function alive
        if isinstance(function, partial):
            options = (*enumerate(function.args), *function.keywords.items())
            if all(isinstance(value, int | float | str | None) for _, value in options):
                self.identity = id(function.func), tuple((name, type(value), value) for name, value in options)

    def __hash__(self) -> int:
        return hash(self.identity)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, UserFunction) and self.identity == other.identity
