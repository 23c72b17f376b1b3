"""Devices, hosts, checkpoints and reductions change no sample."""

import os
import signal
import socket
import subprocess
import sys
from functools import cache

import jax.numpy as jnp
import numpy as np
import pytest
from matplotlib.figure import Figure

import jaxrel as jr
from jaxrel.runtime import checkpoints
from tests.runtime import scale_job
from tests.runtime.scale_job import COUNTS, TABLE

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


JOBS = {
    "simulate": lambda **options: jr.simulate([0.5, 0.3, 0.2], 20, "relevance", 700, **options).samples,
    "reduce": lambda **options: jr.bootstrap(COUNTS, "relevance", 9000, reduce=True, **options).histogram,
    "chains": lambda **options: jr.maximize_relevance(30, 1.0, n_chains=40, n_steps=20, **options).chains.objective,
    "selection": lambda **options: jr.select_variables(TABLE, 4, 9, **options).subsets,
}


@pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)
def test_an_interrupted_job_goes_on_where_it_stopped(job, tmp_path, monkeypatch):
    path, saved, save = tmp_path / "job.npz", [], checkpoints.save

    def save_and_stop_once(path, identity, progress):
        save(path, identity, progress)
        saved.append(progress.n_done)
        if len(saved) == 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(checkpoints, "save", save_and_stop_once)
    with pytest.raises(KeyboardInterrupt):
        job(checkpoint=path)
    for _ in range(2):
        np.testing.assert_allclose(job(checkpoint=path), job(), rtol=1e-12)
    assert len(saved) > 1
    assert saved == sorted(set(saved))
    with pytest.raises(ValueError, match="other inputs or settings"):
        job(checkpoint=path, seed=1)


@pytest.mark.parametrize(
    "change",
    [
        {"counts": [3, 2]},
        {"n_resamples": 11},
        {"prior": 2},
        {"reduce": True},
        {"statistic": {"mine": "resolution"}},
        {"statistic": {"mine": lambda x: jnp.sum(x.frequency)}},
    ],
)
def test_a_checkpoint_of_another_job_is_refused_and_kept(change, tmp_path):
    job = {"counts": [3, 1], "statistic": {"mine": "relevance"}, "n_resamples": 10, "checkpoint": tmp_path / "c"}
    jr.bootstrap(**job)
    before = (tmp_path / "c").read_bytes()
    with pytest.raises(ValueError, match="other inputs or settings"):
        jr.bootstrap(**job | change)
    assert (tmp_path / "c").read_bytes() == before


def test_another_file_or_a_later_version_is_refused(tmp_path):
    (tmp_path / "data.csv").write_text("a,b\n")
    np.savez(tmp_path / "later.npz", version=2, identity="", n_done=0)
    for name, cause in ("data.csv", "no jaxrel checkpoint"), ("later.npz", "version 2"), ("no/c", "no such folder"):
        with pytest.raises(ValueError, match=cause):
            jr.bootstrap([3, 1], "relevance", 10, checkpoint=tmp_path / name)


def test_a_checkpoint_of_version_1_still_resumes(tmp_path):
    identity = "55453c4165ff644d6a337b1f92c66734a0c65a6d8723628909628db395edceea"
    np.savez(tmp_path / "c.npz", version=1, identity=identity, n_done=2, state_0=[[7.0], [8.0]])
    resumed = jr.bootstrap([3, 1], "relevance", 4, checkpoint=tmp_path / "c.npz")
    assert resumed.samples.tolist() == [7, 8, *jr.bootstrap([3, 1], "relevance", 4).samples[2:]]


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
