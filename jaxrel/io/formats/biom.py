"""BIOM tables, in JSON or HDF5, and QIIME 2's archives of them."""

import io
import json
import os
import re
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from jaxrel._options import option
from jaxrel.analysis.inputs.options import MAX_SAMPLE_SIZE
from jaxrel.io.files import FilePath, note, open_bytes
from jaxrel.io.formats import hdf5
from jaxrel.io.table.cells import TEXT, tidied
from jaxrel.io.table.names import find_column
from jaxrel.records.tally import Tally

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_MOST_DENSE_CELLS = 2**26  # half a GiB; below that, pandas handles a dense table more quickly
_FIELDS = (
    rb"id|format|format_url|type|generated_by|date|comment|rows|columns|matrix_type|matrix_element_type|shape|data"
)
_JSON = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*"(' + _FIELDS + rb')"\s*:')
_ARCHIVE = re.compile(rb"(?s)PK\x03\x04.{26}[0-9a-f-]{36}/")  # a zip file of one folder, named by a UUID
_OF_COUNTS = "FeatureTable[Frequency]"


@dataclass(frozen=True)
class Biom:
    """The counts of a BIOM file, and what it says about its samples."""

    path: FilePath
    samples: list[str]
    states: list[str]
    counts: "csr_array"
    """A row for each sample."""
    metadata: dict[str, list[str]]
    """A cell for each sample, by the column's name."""

    def _position(self, sample: str | int) -> int:
        return find_column(self.path, self.samples, sample, n_numbered=len(self.samples))

    def tally(self, sample: str | int | None) -> Tally:
        """One sample, which needs no name if it is alone."""
        if sample is None and len(self.samples) > 1:
            listed = ", ".join(self.samples)
            raise ValueError(f"{self.path} has several samples; name one with {option('column=')} ({listed:.200})")
        row = 0 if sample is None else self._position(sample)
        return Tally(np.array(self.states, object), self.counts[[row]].toarray()[0])

    def take(
        self, chosen: Sequence[str | int], ignored: Sequence[str | int]
    ) -> tuple[list[str], "np.ndarray | csr_array"]:
        """The names and the counts of the `chosen` samples, or else of all but the `ignored`. Many stay sparse."""
        left_out = set(map(self._position, ignored))
        rows = list(map(self._position, chosen)) or [i for i in range(len(self.samples)) if i not in left_out]
        is_small = len(rows) == 1 or len(rows) * len(self.states) <= _MOST_DENSE_CELLS
        return [self.samples[i] for i in rows], self.counts[rows].toarray() if is_small else self.counts[rows]

    def cells(self, column: str, samples: Sequence[str]) -> list[str]:
        """A column of the file's own metadata, for these `samples`."""
        if not self.metadata:
            raise ValueError(
                f"{self.path} says nothing about its samples; give a table of them with {option('metadata')}"
            )
        names = list(self.metadata)
        name = names[find_column(self.path, names, column, n_numbered=0)]
        cell_of = dict(zip(self.samples, self.metadata[name], strict=True))
        return [cell_of[sample] for sample in samples]


def _text(value: object) -> str:
    if isinstance(value, list) and len(value) == 1:  # as R writes a single value
        return _text(value[0])
    return value.decode() if isinstance(value, bytes) else "" if value is None else str(value)


def _from_json(content: bytes, path: FilePath) -> Biom:
    from scipy.sparse import csr_array

    try:
        table = json.loads(content)
        states, samples = ([_text(entry["id"]) for entry in table[axis]] for axis in ("rows", "columns"))
        data = np.array(table["data"], float)
        if _text(table["matrix_type"]) == "dense":
            counts = csr_array(data.reshape(len(states), len(samples)).T)
        else:
            state, sample, count = data.reshape(-1, 3).T
            counts = csr_array((count, (sample.astype(int), state.astype(int))), (len(samples), len(states)))
    except json.JSONDecodeError as error:
        raise ValueError(f"{path} is damaged or cut short, or is JSON but not a BIOM table ({error})") from None
    except KeyError as error:
        raise ValueError(f"{path} is JSON, but not a BIOM table, as it has no {error}") from None
    except (TypeError, ValueError) as error:
        raise ValueError(f"{path} is JSON, but not a BIOM table ({error})") from None
    described: list[dict[str, object]] = [
        entry["metadata"] if isinstance(entry.get("metadata"), dict) else {} for entry in table["columns"]
    ]
    names = dict.fromkeys(name for entry in described for name in entry)
    metadata = {name: [_text(entry.get(name)) for entry in described] for name in names}
    return Biom(path, samples, states, counts, metadata)


def _from_hdf5(file: io.BufferedIOBase, path: FilePath) -> Biom:
    from scipy.sparse import csr_array

    with hdf5.open_hdf5(file, path, "a BIOM table") as table:
        states, samples = (list(map(_text, table[axis]["ids"][()].tolist())) for axis in ("observation", "sample"))
        parts = tuple(table["sample/matrix"][name][()] for name in ("data", "indices", "indptr"))
        described = table["sample"].get("metadata")
        columns = described.items() if hasattr(described, "items") else ()  # it is a group since version 2.1
        metadata = {name: list(map(_text, column[()].tolist())) for name, column in columns}
    try:
        counts = csr_array(parts, (len(samples), len(states)))
        counts.check_format(full_check=True)
    except ValueError as error:
        raise ValueError(f"{path} is damaged ({error})") from None
    return Biom(path, samples, states, counts, metadata)


def _from_archive(file: io.BufferedIOBase, path: FilePath) -> Biom:
    try:
        with zipfile.ZipFile(file) as archive:
            folder = archive.namelist()[0].partition("/")[0]
            description = archive.read(f"{folder}/metadata.yaml").decode()
            kind = description.partition("\ntype:")[2].partition("\n")[0].strip()
            if not kind.startswith(_OF_COUNTS.removesuffix("]")):  # properties may follow
                raise ValueError(f"{path} holds QIIME 2's {kind}; counts are in a {_OF_COUNTS}")
            return _from_hdf5(io.BytesIO(archive.read(f"{folder}/data/feature-table.biom")), path)
    except (zipfile.BadZipFile, zlib.error, KeyError) as error:
        raise ValueError(f"{path} is damaged or cut short ({error})") from None


def _checked(table: Biom) -> Biom:
    """The table with its counts as integers."""
    values = table.counts.data
    if not table.counts.count_nonzero():
        raise ValueError(f"{table.path} holds no counts")
    if len(set(table.samples)) < len(table.samples):
        raise ValueError(f"{table.path} names a sample twice; each sample must have just one column")
    if (wrong := ~((values >= 0) & (values <= MAX_SAMPLE_SIZE) & (values == np.floor(values)))).any():
        entry = wrong.argmax()
        sample = table.samples[np.searchsorted(table.counts.indptr, entry, "right") - 1]
        state = table.states[table.counts.indices[entry]]
        raise ValueError(
            f"{table.path}: {state!r:.60} in sample {sample!r:.60} is {values[entry]:g}, which is no count; give the"
            " raw counts, as results depend on sample size"
        )
    return replace(table, counts=table.counts.astype(np.int64))


def read_biom(path: FilePath, samples: str | None = None) -> Biom | None:
    """The table, or None if the file starts as another kind does. `samples` is the axis that was asked for, if any."""
    if not os.path.isfile(path):  # to look into a pipe would use it up
        return None
    with open_bytes(path) as file:
        start = file.read(200)
        file.seek(0)
        if start.startswith(hdf5.SIGNATURE):
            table = _from_hdf5(file, path)
        elif _ARCHIVE.match(start):
            table = _from_archive(file, path)
        elif _JSON.match(start):
            table = _from_json(file.read(), path)
        else:
            return None
    if samples not in (None, "columns"):
        raise ValueError(f"{path} is a BIOM table, which has its samples in columns; leave out {option('samples=')}")
    note(f"read {path} as a BIOM table")
    of_samples, of_states = (tidied(pa.array(names, TEXT)).to_pylist() for names in (table.samples, table.states))
    return _checked(replace(table, samples=of_samples, states=of_states))
