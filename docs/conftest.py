from collections.abc import Iterator
from pathlib import Path

import pytest
from matplotlib import pyplot


@pytest.fixture(autouse=True)
def _leave_nothing_behind(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> Iterator[None]:
    """The examples open no window, and leave neither figures nor files."""
    monkeypatch.chdir(tmp_path)
    pyplot.switch_backend("Agg")
    yield
    pyplot.close("all")
