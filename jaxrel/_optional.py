"""Packages that only some features need."""

from importlib import import_module
from types import ModuleType


def require(module: str, extra: str, needed_by: str = "this") -> ModuleType:
    """Import `module`, or say which extra of jaxrel brings it."""
    try:
        return import_module(module)
    except ImportError:
        package = module.partition(".")[0]
        raise ModuleNotFoundError(f"{needed_by} needs {package}: pip install 'jaxrel[{extra}]'", name=package) from None
