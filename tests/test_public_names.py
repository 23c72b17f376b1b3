"""What holds for every public name."""

import inspect
import re
import typing
from pathlib import Path

import pytest

import jaxrel as jr

pytestmark = pytest.mark.quick

PUBLIC = {name: getattr(jr, name) for name in jr.__all__}
FUNCTIONS = {name: value for name, value in PUBLIC.items() if inspect.isfunction(value)}
RECORDS = {name: value for name, value in PUBLIC.items() if inspect.isclass(value)}


def test_every_result_has_a_plot():
    assert len(RECORDS) > 40
    for name, record in RECORDS.items():
        assert callable(record.plot), name
        assert issubclass(record, tuple) or record.plotted_by in jr.plot.__all__, name


def test_every_function_states_real_types():
    assert len(FUNCTIONS) > 40
    for name, function in FUNCTIONS.items():
        untyped = [part for part, kind in function.__annotations__.items() if kind is typing.Any]
        assert untyped == (["return"] if name == "load" else []), name  # a file can hold any result


@pytest.mark.parametrize("module", ["kernels", "plot"])
def test_every_kernel_and_plot_has_a_test_that_names_it(module):
    tests = "\n".join(file.read_text("utf-8") for file in Path(__file__).parent.rglob("test_*.py"))
    namespace = getattr(jr, module)
    functions = [name for name in namespace.__all__ if not inspect.isclass(getattr(namespace, name))]
    assert len(functions) > 20
    assert [name for name in functions if not re.search(rf"\b{module}\.{name}\b", tests)] == []
