"""Text with a spike train on each line."""

import os
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from jaxrel.io.files import FilePath, note, open_text
from jaxrel.records.spikes import Spikes

_N_JUDGED = 20  # lines, by which a table is told apart
_WIDEST_TABLE = 5  # columns of whole numbers that could all happen to rise, such as a unit, a trial and a time


def _times(line: str) -> np.ndarray:
    """Commas separate the times, unless something else does and they stand between digits. NaN pads a row."""
    cells = line.replace(";", " ").replace('"', " ").replace(", ", " ").split()
    cells = cells[0].split(",") if len(cells) == 1 and ";" not in line else [cell.replace(",", ".") for cell in cells]
    times = np.array([cell for cell in cells if cell], float)
    return times[~np.isnan(times)]


def _filled(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    return ((number, line) for number, line in enumerate(lines, 1) if line.strip(" \t\n,;") and line[0] != "#")


def _are_trains(rows: list[np.ndarray]) -> bool:
    """Whether each row rises, and nothing suggests a table: neither its shape, nor a column of labels."""
    lengths = set(map(len, rows))
    if not rows or 0 in lengths or any((np.diff(row) < 0).any() for row in rows):
        return False
    if len(lengths) == 1 and len(rows) >= len(rows[0]):
        return False
    if not any((row % 1).any() for row in rows):
        return max(lengths) > _WIDEST_TABLE
    columns = np.array([row[: min(lengths)] for row in rows]).T
    has_labels = len(rows) > 1 and any(column.any() and not (column % 1).any() for column in columns)
    return max(lengths) > 2 and not has_labels


def read_trains(path: FilePath, encoding: str | None) -> Spikes | None:
    """The trains, each named by its line; or None if the file is another kind of table."""
    if not os.path.isfile(path):  # to look into a pipe would use it up
        return None
    with open_text(path, encoding) as file:
        lines = _filled(file)
        try:
            trains = {number: _times(line) for number, line in islice(lines, _N_JUDGED)}
        except ValueError:
            return None
        if not _are_trains(list(trains.values())):
            return None
        for number, line in lines:
            try:
                trains[number] = _times(line)
            except ValueError as error:
                raise ValueError(f"{path}, line {number} is no train of times ({error})") from None
    note(f"read a spike train from each line of {path}, and named each by the number of its line")
    return Spikes(np.array(list(map(str, trains)), object), tuple(trains.values()))
