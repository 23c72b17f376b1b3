"""A spike sorter's folder, as Kilosort writes it and Phy curates it."""

import csv
import re
from pathlib import Path

import numpy as np

from jaxrel.io.files import FilePath, note, open_text
from jaxrel.io.formats.arrays import read_arrays

_PREFIXES = "spike_", "spikes."  # the second is Phy's export to ALF
_LABELS = "clusters", "templates"  # in order of preference: curation changes only the first


def _pair(folder: Path) -> list[Path]:
    """The files of the spikes' times and of their units, if the folder has both."""
    pairs = ([folder / f"{prefix}{name}.npy" for name in ("times", label)] for prefix in _PREFIXES for label in _LABELS)
    return next((pair for pair in pairs if all(map(Path.is_file, pair))), [])


def as_folders(paths: list[Path]) -> list[Path]:
    """The `paths`, with a sorter's folder in the place of its files if its times or its units are among them."""
    folders = {path.parent for path in paths if path.suffix == ".npy" and path in _pair(path.parent)}
    first = {path.parent: path for path in reversed(paths) if path.parent in folders}
    return [path.parent if path.parent in folders else path for path in paths if first.get(path.parent, path) is path]


def _rate(path: Path) -> float | None:
    """The file is Python, which is searched and never run."""
    if not path.is_file():
        return None
    found = re.search(rb"(?m)^sample_rate\s*=\s*(\d+\.?\d*([eE]\+?\d+)?)\s*(#|$)", path.read_bytes())
    return float(found[1]) if found else None


def _noise(path: Path) -> list[int]:
    if not path.is_file():
        return []
    with open_text(path, None) as file:
        return [int(row[0]) for row in csv.reader(file, "excel-tab") if row[1:2] == ["noise"]]


def read_folder(path: FilePath) -> dict[str, np.ndarray]:
    """The `times` and the `units` of the spikes that are not marked as noise, and the `sample_rate` if it is known."""
    folder = Path(path)
    if not (pair := _pair(folder)):
        raise ValueError(f"{path} is a folder, without the spike_times.npy and spike_clusters.npy of Phy or Kilosort")
    times, units = (read_arrays(file)[file.stem].ravel() for file in pair)
    if len(times) != len(units):
        raise ValueError(f"{pair[0]} has {len(times):,} spikes, but {pair[1].name} has {len(units):,}")
    note(f"read {pair[0]} with the units of {pair[1].name}")
    if noise := _noise(folder / "cluster_group.tsv"):
        note(f"left out the clusters that cluster_group.tsv marks as noise: {', '.join(map(str, noise)):.200}")
        kept = ~np.isin(units, noise)
        times = times[kept]
        units = units[kept]
    rate = _rate(folder / "params.py")
    return {"times": times, "units": units} | ({"sample_rate": np.array(rate)} if rate else {})
