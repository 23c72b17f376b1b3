import inspect
import re
from pathlib import Path

import jaxrel as jr
from jaxrel.cli import app


def test_every_public_function_and_command_has_a_published_time():
    page = (Path(__file__).parents[1] / "docs/benchmarks.md").read_text("utf-8")
    timed = set(re.findall("`(.*?)`", "".join(re.findall(r"(?m)^\|.*\d m?s\b", page))))
    functions = {name for name in jr.__all__ if inspect.isfunction(getattr(jr, name))}
    commands = {f"jaxrel {command.callback.__name__}" for command in app.registered_commands}
    assert (functions | commands) - timed == set()
