"""An accelerator's route, taken on whatever device there is: its answers, and how much of it runs in turn."""

import re
import subprocess
import sys
from functools import partial
from pathlib import Path

import jax
import numpy as np
import pytest

import jaxrel as jr
from bench.dry_run.recording import H100, Recording
from bench.headline import BUDGETS
from bench.routes import COUNTS, ROUTES
from jaxrel.runtime import chunks, device

ENSEMBLES = list(ROUTES)[: list(ROUTES).index("ascent")]  # the other routes are tested with their topics
NOT_ON_A_BARE_MACHINE = (
    "chardet jinja2 matplotlib platformdirs pooch pyhmmer python_calamine regex rich sklearn tqdm typer"
)


@pytest.mark.parametrize("route", ENSEMBLES)
def test_an_accelerators_route_changes_no_result(route):
    job = ROUTES[route]
    with jax.default_device("cpu"):
        expected = job()
    with device.emulating(device.Accelerator("gpu", 2**31)):
        np.testing.assert_allclose(job(), expected, rtol=1e-10)


def test_rows_that_fill_the_memory_come_in_several_stacks_with_the_same_draws():
    rows = np.tile(COUNTS, (7, 1))
    recording = Recording(device.Accelerator("gpu", 2**25)).run(lambda: jr.bootstrap(rows, "relevance", 9).samples)
    assert 1 < sum(called.n_calls for called in recording.programs if "draw" in called.name) < len(rows)
    np.testing.assert_allclose(recording.result, jr.bootstrap(rows, "relevance", 9).samples, rtol=1e-12)


@pytest.mark.filterwarnings("ignore:the fit (has not converged|is not settled)")
@pytest.mark.parametrize("name", BUDGETS)
def test_a_job_stays_within_its_budget(name):
    budget = BUDGETS[name]
    # A CPU takes a minute over that many wide chains, and the longest chain sets the trips.
    fewer = {"n_chains": 100} if name.startswith("ascent") else {}
    if name.startswith("`select_variables`"):  # likewise; four tables in turn would already break the budget
        fewer = {"n_shuffles": 3}
    if name.startswith("`fit_kinetic_ising`"):  # one round of starts; the two in turn would already break the budget
        fewer = {"n_starts": 2}
    steps = Recording().run(partial(budget.build(), **fewer)).steps
    assert 0 < steps.trips <= budget.trips
    assert steps.waits <= budget.waits


@pytest.mark.parametrize("function", [jr.bootstrap, jr.rarefy])
def test_more_rows_and_replicates_take_no_more_calls(function):
    many = np.tile(COUNTS + np.eye(3, 900, dtype=int) * [[0], [500], [900]], (30, 1))
    recording = Recording().run(lambda: function(many, "relevance", n_resamples=150))
    assert [called.n_calls for called in recording.programs] == [1, 1]


def test_every_device_gets_a_share_of_a_table(monkeypatch):
    monkeypatch.setattr(chunks, "local_devices", lambda: [device.current_device()] * (1 if device.is_pinned() else 4))
    recording = Recording().run(lambda: jr.bootstrap(np.tile(COUNTS[0], (32, 1)), "relevance", 7))
    assert [called.n_calls for called in recording.programs] == [4, 4]


def test_chunks_follow_the_accelerators_memory():
    with device.emulating(H100):
        assert chunks.chunk_size(2**20, 10**6) == 2**12  # an eighth of the memory holds 7,680
        assert chunks.chunk_size(2**20, 1001) == 1024
        assert chunks.chunk_size(2**20, 20) == 20


def test_only_the_runtime_asks_what_the_device_is():
    package, question = Path(jr.__file__).parent, r"\bon_cpu\b|platform_dependent|default_backend|\.platform\b"
    asking = {file.parent for file in package.rglob("*.py") if re.search(question, file.read_text("utf-8"))}
    assert asking == {package / "runtime"}


def test_the_accelerators_command_runs_on_a_bare_machine(tmp_path):
    script = (
        f"import runpy, sys; sys.modules.update(dict.fromkeys({NOT_ON_A_BARE_MACHINE.split()}));"
        "import jaxrel as jr; [getattr(jr, x) for x in jr.__all__ if not x.startswith(('read', 'io', 'plot', 'data'))];"
        "runpy.run_module('bench.accelerator', run_name='__main__')"
    )
    arguments = "ascent", "--shrink", "20000", "--output", tmp_path / "table.md"
    root = Path(__file__).parents[2]
    done = subprocess.run([sys.executable, "-c", script, *arguments], cwd=root, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    table = (tmp_path / "table.md").read_text("utf-8")
    assert "1 of 1 routes give the CPU's answer" in table
    assert re.search(r"\| ascents of H\[K\], M = 1,000 \| 2 \| .* \| 5 \| .*s, .*x \|", table)
