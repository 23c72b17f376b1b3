"""A message names Python's argument in Python, and the flag in the shell."""

import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from jaxrel import io
from jaxrel._options import in_shell, option
from jaxrel.analysis.clustering.returns import correlation_of

pytestmark = pytest.mark.quick


@pytest.mark.parametrize(
    ("content", "read", "command", "argument", "flag"),
    [
        ("2019,2020\n5,0\n9,4\n", io.read_observations, "entropy", "header=False", "--no-header"),
        ("a,b\nx,y\nx,\n", io.read_observations, "entropy", "missing='drop'", "--missing drop"),
        ("a,b\nx,y\nx,z\nTotal,2\n", io.read_observations, "entropy", "read_counts", "--counts"),
        (",x,y\na,5,0\nb,1,3\n", io.read_count_table, "rarefy", "columns=", "--column"),
        ("a,b\n0,1\n2,1\n", io.read_spins, "network", "covariates=", "--covariate"),
        ("a,b\n0,1\n2,1\n", io.read_spikes, "multiscale", "unit=", "--unit"),
    ],
)
def test_an_error_names_what_its_reader_can_pass(run, tmp_path, content, read, command, argument, flag):
    (path := tmp_path / "a.csv").write_text(content)
    _, _, printed = run(command, path)
    assert re.search(rf"{flag}\b", printed)
    assert argument not in printed
    with pytest.raises(ValueError, match=argument) as raised:
        read(path)
    assert " --" not in str(raised.value)


def test_drifting_series_name_the_option_for_prices():
    prices = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3)).cumsum(axis=0))
    with pytest.raises(ValueError, match="holds='prices'"):
        correlation_of(prices, None)
    with in_shell(), pytest.raises(ValueError, match="--holds prices"):
        correlation_of(prices, None)


def test_a_worker_thread_names_the_flag_too():
    with in_shell(), ThreadPoolExecutor(1) as pool:
        assert pool.submit(option, "max_return=0.35").result() == "--max-return 0.35"
