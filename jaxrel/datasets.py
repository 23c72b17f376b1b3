"""Public example data."""

import os
from pathlib import Path


def fetch(name: str) -> Path:
    """The path of a data file under the folder that `JAXREL_DATA` names."""
    path = Path(os.environ.get("JAXREL_DATA", "")) / name
    if not path.is_file():
        raise FileNotFoundError(f"{name} is not under JAXREL_DATA")
    return path
