import _thread
import signal
import sys
import threading
import time
from functools import partial

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxrel as jr
from jaxrel.runtime import chunks, progress
from jaxrel.runtime.device import program


def test_assorted_inputs_share_a_few_programs():
    traces, rng = [], np.random.default_rng(0)

    def statistic(spectrum, power):
        traces.append(spectrum.frequency.shape)
        return jnp.sum(spectrum.multiplicity**power)

    for size in rng.integers(5, 2000, 25):
        jr.bootstrap(rng.zipf(2, size).clip(1, 500), partial(statistic, power=2), int(rng.integers(2, 200)))
    assert 1 <= len(traces) - 25 <= 4  # each call also traces it once, to see whether it has changed


@pytest.mark.quick
def test_one_chunk_and_many_share_a_program():
    double = program(chex.assert_max_traces(lambda x: 2 * x, n=1))
    for n_rows in 10, 1000:
        np.testing.assert_array_equal(chunks.map_rows(double, np.arange(n_rows), 8, "rows"), 2 * np.arange(n_rows))


def test_chunks_shrink_to_fit_the_budget():
    if not chunks.on_cpu():
        pytest.skip("the budget of an accelerator comes from its memory")
    assert chunks.chunk_size(chunks.CPU_CHUNK_BYTES // 5, 1000) == 4
    assert chunks.chunk_size(10 * chunks.CPU_CHUNK_BYTES, 1000) == 1
    assert chunks._n_threads(chunks.CPU_BUDGET_BYTES) == 1


def test_every_thread_works_in_64_bits(monkeypatch):
    monkeypatch.setattr(chunks, "_n_threads", lambda _: 3)
    together, dtypes = threading.Barrier(3, timeout=60), []

    def task():
        together.wait()
        dtypes.append(jnp.zeros(1).dtype)
        return 1

    chunks.run_tasks([task] * 3, 3, 1, "items")
    assert dtypes == [np.float64] * 3
    assert not jax.config.jax_enable_x64


@pytest.mark.parametrize(
    ("trouble", "error"), [(_thread.interrupt_main, KeyboardInterrupt), (lambda: 1 / 0, ZeroDivisionError)]
)
def test_ctrl_c_or_an_error_stops_between_chunks(trouble, error, request):
    # A shell's background job inherits a handler that ignores Ctrl-C.
    request.addfinalizer(
        partial(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler))
    )
    started = []

    def task(number):
        started.append(number)
        time.sleep(0.01)
        if number == 5:
            trouble()
        return 1

    n_threads = threading.active_count()
    with pytest.raises(error):
        chunks.run_tasks((partial(task, number) for number in range(100_000)), 100_000, 1, "items")
    assert len(started) < 100_000
    assert threading.active_count() <= n_threads


@pytest.mark.parametrize("place", ["terminal", "notebook", "pipe"])
def test_long_work_shows_progress_on_stderr_where_someone_watches(place, monkeypatch, capsys):
    monkeypatch.setattr(progress, "DELAY_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: place == "terminal")
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    if place == "notebook":
        monkeypatch.setitem(sys.modules, "ipykernel", object())
    jr.bootstrap([3, 1], "relevance", 700)
    out, err = capsys.readouterr()
    assert not out
    assert ("samples" in err and "/700" in err) == (place != "pipe")


def test_statistics_that_call_back_to_python_are_told_apart():
    def constant(value):
        shape = jax.ShapeDtypeStruct((), np.float32)
        return lambda x: jax.pure_callback(lambda _: np.float32(value), shape, x.frequency, vmap_method="sequential")

    assert [jr.bootstrap([4, 3, 1], constant(value), 3).samples[0] for value in (2, 7)] == [2, 7]


def test_brief_work_makes_the_first_draws_of_long_work():
    p, counts = jr.populations.zipf(1.2, 5000), np.arange(1, 200) // 3
    for call in partial(jr.simulate, p, 300, "relevance"), partial(jr.rarefy, counts, "relevance", 900):
        np.testing.assert_allclose(call(30).samples, call(1000).samples[:30], rtol=1e-12)
