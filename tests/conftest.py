import os
from pathlib import Path

import jax
import matplotlib
import pytest
from hypothesis import settings

from jaxrel.cli import main

matplotlib.use("Agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture
def data():
    """The path of a real data file; the test is skipped without it."""

    def find(name):
        path = Path(os.environ.get("JAXREL_DATA", "")) / name
        if not path.is_file():
            pytest.skip(f"needs {name} under JAXREL_DATA")
        return path

    return find


@pytest.fixture(params=[32, 64])
def bits(request):
    with jax.enable_x64(request.param == 64):
        yield request.param


@pytest.fixture
def x64():
    with jax.enable_x64(True):
        yield


@pytest.fixture
def unoptimised():
    """Compile quickly to slow code, for small programs that no other test shares, such as an accelerator's."""
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", False)


@pytest.fixture
def run(capsys):
    """Run the command in this process; gives its status, stdout and stderr."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, arguments)))
        return (stop.value.code, *capsys.readouterr())

    return run
