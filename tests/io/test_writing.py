import errno
import os

import pandas as pd
import pytest

import jaxrel as jr
from jaxrel._atomic_write import whole_file

WRITERS = {
    "write_csv": lambda path: jr.io.write_csv(pd.DataFrame({"a": [1]}), path),
    "save": lambda path: jr.save(1, path),
    "checkpoint": lambda path: jr.bootstrap([3, 2, 1], "resolution", checkpoint=path),
}


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("name", ["gone/a.csv", "a" * 300])
def test_a_path_that_cannot_be_written_is_refused_under_its_own_name(tmp_path, writer, name):
    with pytest.raises((OSError, ValueError), match=str(tmp_path / name)):
        WRITERS[writer](tmp_path / name)
    assert not os.listdir(tmp_path)


def test_the_longest_name_can_be_written(tmp_path):
    WRITERS["write_csv"](path := tmp_path / ("a" * 251 + ".csv"))
    assert path.read_text() == "a\n1\n"


def test_a_full_disk_is_told_with_the_files_name(tmp_path):
    with pytest.raises(OSError, match=r"No space.*a\.csv"), whole_file(tmp_path / "a.csv"):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
