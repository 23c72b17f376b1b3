"""Devices, hosts and reductions change no sample."""

import os
import signal
import socket
import subprocess
import sys
from functools import cache

import numpy as np
import pytest
from matplotlib.figure import Figure

import jaxrel as jr
from tests.runtime import scale_job
from tests.runtime.scale_job import COUNTS

expected = cache(scale_job.results)


def start(*arguments, **environment):
    command = [sys.executable, "-P", scale_job.__file__, *map(str, arguments)]
    environment = {**os.environ, "JAX_PLATFORMS": "cpu", **environment}
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def check(path, n_devices):
    with np.load(path) as found:
        for name, values in (expected() | {"n_devices": n_devices}).items():
            np.testing.assert_allclose(found[name], values, rtol=1e-12, err_msg=name)


def test_four_devices_give_the_same_and_their_killed_run_resumes_on_one(tmp_path):
    expected()
    with start(tmp_path / "run", JAX_NUM_CPU_DEVICES="4") as process:
        assert (process.communicate(timeout=300), process.returncode)[1] == -signal.SIGKILL
    check(tmp_path / "run0.npz", 4)
    with np.load(tmp_path / "run-killed.npz") as saved:
        assert 0 < saved["n_done"] < 1001
    resumed = jr.bootstrap(COUNTS, "relevance", 1001, seed=3, checkpoint=tmp_path / "run-killed.npz", chunk_size=100)
    np.testing.assert_allclose(resumed.samples, expected()["bootstrap"], rtol=1e-12)


def test_two_processes_give_the_same_though_one_is_late_and_neither_outlives_the_other(tmp_path):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    expected()
    # The collectives by themselves give up after 30 seconds.
    with start(tmp_path / "run", port, 0) as first, start(tmp_path / "run", port, 1, LATE_BY="35") as second:
        try:
            logs = [process.communicate(timeout=300)[0] for process in (first, second)]
        finally:
            first.kill(), second.kill()
    assert first.returncode == -signal.SIGKILL, logs[0]
    assert second.returncode not in (0, -signal.SIGKILL), logs[1]
    for rank in 0, 1:
        check(tmp_path / f"run{rank}.npz", 2)
        with np.load(tmp_path / f"run{rank}.npz") as found:
            np.testing.assert_allclose(found["own"], jr.bootstrap(COUNTS[rank], "relevance", 9).samples)


def test_a_reduction_equals_that_of_the_kept_samples():
    kept, reduced = (jr.bootstrap(COUNTS, "relevance", 40_000, base=2, reduce=x) for x in (False, True))
    for name in "estimate", "standard_error", "bias":
        np.testing.assert_allclose(getattr(reduced, name), getattr(kept, name), rtol=1e-10)
    np.testing.assert_allclose([reduced.minimum, reduced.maximum], [kept.samples.min(1), kept.samples.max(1)])
    np.testing.assert_allclose(kept.samples[[0, 1], reduced.best], reduced.maximum)
    np.testing.assert_array_equal(reduced.histogram[0], np.histogram(kept.samples[0], reduced.edges[0])[0])
    assert jr.plot.histogram(reduced, Figure().add_subplot(), 0).patches[0].get_data().values.sum() > 39_900
    simulated = [jr.simulate([0.5, 0.3, 0.2], 20, "relevance", 9, reduce=x).mean for x in (False, True)]
    assert simulated[0] == pytest.approx(simulated[1])
