"""Checkpoints change no result: a job resumes from one, extends one, and refuses that of another."""

import jax.numpy as jnp
import numpy as np
import pytest

import jaxrel as jr
from jaxrel.runtime import checkpoints
from tests.runtime.scale_job import COUNTS, TABLE

COIN = [0.5, 0.3, 0.2]
ENSEMBLES = {
    "bootstrap": lambda n=700, **options: jr.bootstrap(COUNTS, "relevance", n, **options).to_frame(),
    "analyze": lambda n=700, **options: jr.analyze(COUNTS[0], n_resamples=n, **options).bootstrap["n_blocks"].samples,
    "scaling": lambda n=300, **options: jr.partition_scaling(COIN, [20, 30], n, **options).relevance,
    "simulate": lambda n=700, **options: jr.simulate(COIN, 20, "relevance", n, **options).samples,
    "reduce": lambda n=9000, **options: jr.bootstrap(COUNTS, "relevance", n, reduce=True, **options).histogram,
    "rarefy": lambda n=70, **options: jr.rarefy(COUNTS, "relevance", 8, n, **options).samples,
    "curve": lambda n=70, **options: jr.rarefaction_curve(COUNTS, "relevance", [4, 8], n, **options).samples,
    "compare": lambda n=70, **options: (
        jr.compare(2 * COUNTS, [0, 0, 1, 1], "relevance", n_resamples=n, **options).values
    ),
    "information": lambda n=700, **options: jr.mutual_information(*TABLE.T[:2], "plugin", n, **options).null,
    "convergence": lambda n=700, **options: jr.convergence(COIN, [20, 30], "plugin", n, **options).to_frame()["rmse"],
}
JOBS = ENSEMBLES | {
    "chains": lambda **options: jr.maximize_relevance(30, 1.0, n_chains=40, n_steps=20, **options).chains.objective,
    "selection": lambda **options: jr.select_variables(TABLE, 4, 9, **options).subsets,
}


@pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)
def test_an_interrupted_job_goes_on_where_it_stopped(job, tmp_path, monkeypatch):
    path, saved, save = tmp_path / "job.npz", [], checkpoints.save

    def save_and_stop_once(path, identity, progress, n):
        save(path, identity, progress, n)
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
    ("name", "before", "after"),
    [
        *((name, 45, 70) for name in ENSEMBLES),
        ("reduce", 5000, 9000),  # past the replicates that set the histogram's edges
    ],
)
def test_a_finished_job_extends_to_what_a_fresh_one_gives(name, before, after, tmp_path):
    job = ENSEMBLES[name]
    job(before, checkpoint=tmp_path / "job.npz")
    np.testing.assert_allclose(job(after, checkpoint=tmp_path / "job.npz"), job(after), rtol=1e-12)
    extended = (tmp_path / "job.npz").read_bytes()
    with pytest.raises(ValueError, match=f"holds {after:,} .*at least as many"):
        job(before, checkpoint=tmp_path / "job.npz")
    assert (tmp_path / "job.npz").read_bytes() == extended


def test_an_interrupted_job_extends_too(tmp_path, monkeypatch):
    def save_and_stop(*arguments, save=checkpoints.save):
        save(*arguments)
        raise KeyboardInterrupt

    job = ENSEMBLES["bootstrap"]
    with monkeypatch.context() as patch:
        patch.setattr(checkpoints, "save", save_and_stop)
        with pytest.raises(KeyboardInterrupt):
            job(600, checkpoint=tmp_path / "job.npz")
    np.testing.assert_allclose(job(700, checkpoint=tmp_path / "job.npz"), job(700), rtol=1e-12)


@pytest.mark.parametrize(
    "change",
    [
        {"counts": [3, 2]},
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
