import inspect
import re
from pathlib import Path

import numpy as np
import pytest

import jaxrel as jr
from bench.jobs import JOBS
from jaxrel.cli import app

# Of the jobs whose answers can be compared, these are slow to compile or to import, or need the `bench` extra.
TOO_COSTLY = (
    "`resolution`; counts",
    "`entropy` of labels; M",
    "`unseen_mass`; counts",
    "`io.read_count_table` of BIOM, 3,000 states; samples",
    "`supported_partition`; M",
    "`supported_partition`; spectra",
    "`partition_posterior`; M",
    "`adjusted_rand_index`; items",
    "`frontier`, exact, 46 values of μ; M",
    "`score_subsets`, 500 subsets; rows",
    "`held_out_likelihood`, 60 units; steps",
    "`fit_ising`, exact; units",
)
COMPARABLE = [name for name, job in JOBS.items() if job.tolerance is not None and name not in TOO_COSTLY]


@pytest.mark.quick
def test_every_public_function_and_command_has_a_job():
    timed = set(re.findall("`(.*?)`", " ".join(JOBS)))
    functions = {name for name in jr.__all__ if inspect.isfunction(getattr(jr, name))}
    commands = {f"jaxrel {command.callback.__name__}" for command in app.registered_commands}
    assert (functions | commands) - timed == set()


def test_the_published_times_are_of_jobs_that_exist():
    page = (Path(__file__).parents[1] / "docs/benchmarks.md").read_text("utf-8")
    published = set(re.findall(r"(?m)^\| (`.*?) \|.*\d m?s\b", page))
    assert published
    assert published - set(JOBS) == set()


@pytest.mark.parametrize("name", COMPARABLE)
def test_a_job_at_its_small_size_gives_the_answer_of_its_baselines(name):
    job = JOBS[name]
    ours, baselines = job.build(job.small)
    answer = ours()
    assert baselines
    for baseline, theirs in baselines.items():
        np.testing.assert_allclose(answer, theirs(), rtol=job.tolerance, atol=job.tolerance, err_msg=baseline)
