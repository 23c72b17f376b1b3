"""A hook for mkdocs: a line `@exports MODULE` becomes an entry for each name that the module's stub exports."""

import re
from pathlib import Path
from typing import Any


def _entries(module: str) -> str:
    stub = (Path(__file__).parents[1] / module.replace(".", "/") / "__init__.pyi").read_text()
    found = re.findall(r"^from (\.[\w.]+) import (\w+) as", stub, re.MULTILINE)
    ordered = sorted(found, key=lambda pair: (pair[1][0].isupper(), pair[1]))
    return "\n\n".join(f"::: {module}{source}.{name}" for source, name in ordered)


def on_page_markdown(markdown: str, **_: Any) -> str:
    return re.sub(r"(?m)^@exports (\S+)$", lambda line: _entries(line[1]), markdown)
