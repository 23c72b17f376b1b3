"""Files of format version 1, with a result of each public function, still load whole."""

from pathlib import Path

import numpy as np
import pytest

import jaxrel as jr

FOLDER = Path(__file__).parents[1] / "reference/saved_v1"


def arrays_of(path):
    with np.load(path) as stored:
        return {name: stored[name] for name in stored if name != "manifest"}


@pytest.mark.parametrize("path", sorted(FOLDER.iterdir()), ids=lambda path: path.stem)
def test_saving_what_was_loaded_keeps_every_stored_array(path, tmp_path):
    result = jr.load(path)
    assert repr(result)
    jr.save(result, tmp_path / "again.npz")
    again = arrays_of(tmp_path / "again.npz")
    for name, array in arrays_of(path).items():
        np.testing.assert_array_equal(again[name], array, strict=True, err_msg=name)


@pytest.mark.quick
def test_a_stored_partition_has_its_states_and_its_mask():
    partition = jr.load(FOLDER / "optimal_partition.npz")
    assert partition.states.tolist() == ["oak", "ash", "elm", "fir", "yew", "box", "bay"]
    assert partition.counts.tolist() == [30, 9, 4, 2, 1, 1, 0]
    assert partition.labels.mask.tolist() == [False] * 6 + [True]
