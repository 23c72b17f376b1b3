import pytest

from tests.cli.samples import COMMANDS, FILES


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working directory, with the small files in it."""
    for name, content in FILES.items():
        (tmp_path / name).write_text(content)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def labels(folder):
    return folder / "labels.txt"


@pytest.fixture
def run_small(run, folder):
    """Run a command on its small input, with more options."""
    return lambda command, *options: run(command, *COMMANDS[command].split(), *options)
