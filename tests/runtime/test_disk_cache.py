"""Compiled programs, on disk and in memory."""

import errno
import importlib
import os
import pkgutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import jax
import numpy as np
import pytest
from scipy.stats import entropy

import jaxrel as jr
from jaxrel import analysis, kernels
from jaxrel.analysis.engine.statistics import NAMED
from jaxrel.kernels.selection.subsets import Widths
from jaxrel.runtime import disk_cache, executables
from jaxrel.runtime.descriptions import ForeignError, describe
from jaxrel.runtime.device import Program, program, scope

COUNTS = [5, 3, 1, 1]


@pytest.fixture
def setting():
    """Change one of JAX's settings for one test."""
    before = dict(jax.config.values)
    changed = []
    yield lambda name, value: (changed.append(name), jax.config.update(name, value))
    for name in changed:
        jax.config.update(name, before[name])


@pytest.fixture
def folder(tmp_path, setting):
    """An empty cache."""
    setting("jax_compilation_cache_dir", str(tmp_path))
    return tmp_path / "jaxrel-programs"


@pytest.fixture
def compiled(monkeypatch):
    """The signatures that have been compiled."""
    seen = []
    plain = executables.Signature.compile
    monkeypatch.setattr(executables.Signature, "compile", lambda *call: seen.append(call[0]) or plain(*call))
    return seen


def check_a_new_run(counts=COUNTS):
    executables.forget()
    assert jr.resolution(counts) == pytest.approx(entropy(counts))


@pytest.mark.quick
def test_a_program_is_found_again_only_by_the_same_call(folder, compiled):
    for _ in range(2):
        check_a_new_run()
        check_a_new_run(np.arange(1, 500))
        assert jr.relevance(COUNTS) == pytest.approx(entropy([5, 3, 2]))
    assert len(compiled) == len(list(folder.iterdir())) == 3
    assert all(path.stat().st_mode & 0o077 == 0 for path in (folder, *folder.iterdir()))


def test_every_program_of_the_package_can_be_stored():
    """`program(jax.vmap(f))` cannot, since that function's code is JAX's. It needs a lambda around it."""
    modules = [importlib.import_module(x.name) for x in pkgutil.walk_packages(analysis.__path__, "jaxrel.analysis.")]
    programs = {x for module in modules for x in vars(module).values() if isinstance(x, Program)}
    assert len({describe(x.function) for x in programs}) > 50


def test_every_program_of_an_analysis_is_found_again(compiled):
    first = jr.analyze(COUNTS, n_resamples=20)
    executables.forget()
    compiled.clear()
    assert jr.analyze(COUNTS, n_resamples=20).to_frame().equals(first.to_frame())
    assert not compiled


def test_a_damaged_entry_is_replaced(folder, compiled):
    check_a_new_run()
    (path,) = folder.iterdir()
    whole = path.read_bytes()
    for damaged in b"", whole[:100], whole[:200] + bytes(100) + whole[300:]:
        path.write_bytes(damaged)
        compiled.clear()
        check_a_new_run()
        check_a_new_run()
        assert len(compiled) == 1


def test_other_source_another_machine_or_other_settings_compile_again(folder, compiled, monkeypatch):
    check_a_new_run()
    with jax.threefry_partitionable(False):
        check_a_new_run()
    monkeypatch.setattr(disk_cache, "_machine", lambda _: "another processor")
    check_a_new_run()
    monkeypatch.setattr(disk_cache, "_SOURCE", "another release")
    check_a_new_run()
    assert len(compiled) == 4
    assert len(list(folder.iterdir())) == 3  # the source on disk is not the last one's, so that was not stored


def test_a_full_disk_leaves_nothing_behind_and_costs_only_time(folder, compiled, monkeypatch):
    def write_half(path, content):
        with path.open("wb") as file:
            file.write(content[:100])
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", write_half)
        check_a_new_run()
    assert not list(folder.iterdir())
    check_a_new_run()
    check_a_new_run()
    assert len(compiled) == 2


def test_a_read_only_folder_is_still_read(folder, compiled, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EROFS, "Read-only file system")

    check_a_new_run()
    monkeypatch.setattr(Path, "touch", refuse)  # permissions would not bind root
    check_a_new_run()
    check_a_new_run(np.arange(1, 500))
    assert (len(compiled), len(list(folder.iterdir()))) == (2, 1)


def test_a_folder_that_others_can_write_is_not_used(folder, compiled):
    check_a_new_run()
    folder.chmod(0o777)
    check_a_new_run()
    assert len(compiled) == 2


def test_a_folder_that_cannot_be_made_costs_only_time(folder):
    folder.write_text("a file")
    check_a_new_run()
    assert folder.read_text() == "a file"


def test_a_missing_home_folder_costs_only_time(setting):
    setting("jax_compilation_cache_dir", "~no-such-user")
    check_a_new_run()


@pytest.mark.parametrize(
    "change",
    [("jax_enable_compilation_cache", False), *(("jax_compilation_cache_dir", x) for x in ("", "gs://bucket"))],
)
def test_the_cache_can_be_turned_off(setting, change):
    setting(*change)
    assert disk_cache.folder() is None


def test_the_entries_used_longest_ago_are_evicted(folder, compiled, monkeypatch):
    check_a_new_run()
    (used,) = folder.iterdir()
    for name, age in (used.name, 1), ("stale.program", 2), ("notes.txt", 0):
        if name != used.name:
            (folder / name).write_bytes(bytes(10**6))
        os.utime(folder / name, (age, age))
    monkeypatch.setattr(disk_cache, "MOST_BYTES", 10**6)
    check_a_new_run()
    jr.relevance(COUNTS)
    names = {path.name for path in folder.iterdir()}
    assert (len(names), names > {used.name, "notes.txt"}, "stale.program" in names) == (3, True, False)


def test_a_users_function_is_never_stored(folder):
    def statistic(spectrum):
        return kernels.resolution(spectrum) + offset

    estimates = []
    for offset in 0, 1:  # noqa: B007
        executables.forget()
        estimates.append(jr.bootstrap(COUNTS, statistic, 8).estimate)
    assert estimates == pytest.approx([entropy(COUNTS), entropy(COUNTS) + 1])
    assert len(list(folder.iterdir())) == 1  # the program that draws


def test_descriptions_tell_programs_apart():
    trees = [jax.tree.structure(tree) for tree in ([1], [None], (1,), {"a": 1}, {"b": 1}, Widths(1), Widths(2))]
    values = [
        1,
        1.0,
        True,
        "1",
        (1,),
        *trees,
        *set(NAMED.values()),
        *(partial(kernels.nsb, n_states=n) for n in (2, 3)),
    ]
    assert len(set(map(describe, values))) == len(values)
    for foreign in entropy, lambda: 1, partial(kernels.nsb, n_states=np.ones(1)), Path():
        with pytest.raises(ForeignError):
            describe((1, foreign))


def test_a_process_holds_a_bounded_number_of_programs():
    power = program(lambda x, n: x**n, "n")
    executables.forget()
    client = jax.devices()[0].client
    before = len(client.live_executables())
    with scope():
        for n in range(executables.MOST_HELD + 50):
            assert power(-1.0, n) == (-1) ** n
    assert len(client.live_executables()) - before < executables.MOST_HELD + 5  # JAX has a few of its own


def test_threads_compile_a_program_once(folder, compiled):
    executables.forget()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(jr.resolution, [COUNTS] * 4)) == pytest.approx([entropy(COUNTS)] * 4)
    assert len(compiled) == 1


SCRIPT = """
import jax, jaxrel as jr
events = []
jax.monitoring.register_event_duration_secs_listener(lambda event, *_, **__: events.append(event))
settings = dict(jax.config.values)
print(jr.bootstrap([5, 3, 1, 1], "relevance", 20).samples.sum(), sum("compile" in event for event in events) > 0)
assert settings.items() <= jax.config.values.items()
"""


@pytest.mark.parametrize("with_jaxs_cache", [False, True])
def test_two_processes_share_a_cache_and_a_third_compiles_nothing(tmp_path, with_jaxs_cache):
    environment = {**os.environ, "HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    environment |= {"JAX_COMPILATION_CACHE_DIR": str(tmp_path), "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"}
    if not with_jaxs_cache:
        del environment["JAX_COMPILATION_CACHE_DIR"]

    def run(*_):
        command = [sys.executable, "-c", SCRIPT]
        total, has_compiled = subprocess.check_output(command, env=environment, text=True).split()
        return float(total), has_compiled == "True"

    expected = pytest.approx(jr.bootstrap(COUNTS, "relevance", 20).samples.sum())
    with ThreadPoolExecutor(2) as pool:
        assert [total for total, _ in pool.map(run, range(2))] == [expected] * 2
    if with_jaxs_cache:  # it must not stand in for ours, which could then not be stored whole
        for path in list(tmp_path.rglob("*.program")):
            path.unlink()
        assert run() == (expected, True)
    assert run() == (expected, False)


SOLVING = """
import jax.numpy as jnp, numpy as np
from jaxrel.runtime import disk_cache, device
disk_cache.describe = lambda _: "the only program"
print(float(device.program(lambda x: jnp.linalg.inv(x)[0, 0])(4 * np.eye(3))))
"""


def test_a_new_process_can_run_a_stored_program_that_calls_lapack(tmp_path):
    environment = {**os.environ, "JAX_COMPILATION_CACHE_DIR": str(tmp_path)}
    for _ in range(2):
        assert subprocess.check_output([sys.executable, "-c", SOLVING], env=environment, text=True) == "0.25\n"
        assert len(list(tmp_path.rglob("*.program"))) == 1
