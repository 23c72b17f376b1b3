"""The table of units in a file of Neurodata Without Borders."""

import numpy as np

from jaxrel.io.files import FilePath, open_bytes
from jaxrel.io.formats.hdf5 import open_hdf5
from jaxrel.records.spikes import Spikes


def read_units(path: FilePath) -> Spikes:
    """Each unit's spike times, under its id. The rest of the file is not touched."""
    with open_bytes(path) as file, open_hdf5(file, path, "NWB with sorted spikes") as opened:
        ids, times, ends = (opened["units"][name][()] for name in ("id", "spike_times", "spike_times_index"))
    ends = ends.astype(np.int64)
    if len(ids) != len(ends) or (np.diff(ends, prepend=0) < 0).any() or ends.max(initial=0) != len(times):
        raise ValueError(f"{path} is damaged: its spike_times_index does not fit its units and their spike_times")
    return Spikes(ids.astype(str).astype(object), tuple(np.split(times, ends)[:-1]))
