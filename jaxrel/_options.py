"""How a message names an option: as an argument in Python, and as a flag in the shell."""

from collections.abc import Iterator
from contextlib import contextmanager

FLAGS = {"columns": "column", "covariates": "covariate"}
"""The flags that are not named as their arguments are."""

_is_shell = False  # not a ContextVar, which a worker thread would not see


@contextmanager
def in_shell() -> Iterator[None]:
    """Word every message for a user of the command line."""
    global _is_shell
    before = _is_shell
    _is_shell = True
    try:
        yield
    finally:
        _is_shell = before


def worded(*, python: str, shell: str) -> str:
    """Whichever of two remedies the user can follow."""
    return shell if _is_shell else python


def option(argument: str) -> str:
    """An `argument` as Python writes it, with or without a value; in the shell, its flag.

    >>> with in_shell():
    ...     option("max_return"), option("columns="), option("header=False"), option("missing='drop'")
    ('--max-return', '--column', '--no-header', '--missing drop')
    """
    name, _, value = argument.partition("=")
    flag = FLAGS.get(name, name).replace("_", "-")
    if value in ("", "True", "False"):
        return worded(python=argument, shell=f"--no-{flag}" if value == "False" else f"--{flag}")
    return worded(python=argument, shell=f"--{flag} " + value.strip("'\""))
