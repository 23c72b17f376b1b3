from dataclasses import dataclass, field

import jax
import numpy as np
import pytest

import jaxrel as jr
from jaxrel.runtime import disk_cache
from jaxrel.runtime.device import program, scope

traces = []


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Powered:
    values: jax.Array
    power: int = field(metadata={"static": True})


def apply(given, then):
    traces.append(given.power)
    return {"result": then(given.values**given.power)}


def plus(offset):
    return lambda x: x + offset


def in_a_new_run(values, power, then):
    """A new program has nothing in memory, like one in a new process."""
    with scope():
        return program(apply, "then")(Powered(np.array(values), power), then)["result"].tolist()


@pytest.fixture
def folder(tmp_path, monkeypatch):
    traces.clear()
    monkeypatch.setattr(disk_cache, "_folder", tmp_path)
    return tmp_path


@pytest.mark.quick
def test_a_trace_is_found_again_only_by_the_same_call(folder):
    calls = [([2, 3], 2, 1), ([2, 3], 3, 1), ([2, 3], 2, 5), ([0.5, 3], 2, 1), ([2], 2, 1)]
    for values, power, offset in 2 * calls:
        assert in_a_new_run(values, power, plus(offset)) == [x**power + offset for x in values]
    assert len(traces) == len(list(folder.iterdir())) == len(calls)


def test_other_source_or_a_damaged_file_is_traced_again(folder, monkeypatch):
    in_a_new_run([2], 2, plus(1))
    (path,) = folder.iterdir()
    whole = path.read_bytes()
    for damaged in b"", whole[:100], whole[:200] + bytes(100) + whole[300:]:
        path.write_bytes(damaged)
        assert in_a_new_run([2], 2, plus(1)) == [5]
    monkeypatch.setattr(disk_cache, "_source_digest", lambda: b"a later release")
    assert in_a_new_run([2], 2, plus(1)) == [5]
    assert len(traces) == 5


def test_a_folder_that_cannot_be_written_costs_only_time(folder):
    folder.rmdir()
    assert in_a_new_run([2], 2, plus(1)) == [5]


@pytest.fixture
def jax_folder(request, tmp_path):
    """Choose JAX's own cache folder for one test."""
    before = jax.config.values["jax_compilation_cache_dir"]
    jax.config.update("jax_compilation_cache_dir", getattr(request, "param", str(tmp_path)))
    yield
    jax.config.update("jax_compilation_cache_dir", before)


def test_traces_are_kept_only_while_a_command_runs(run, tmp_path, jax_folder, monkeypatch):
    frontier = jr.frontier
    monkeypatch.setattr(jr, "frontier", lambda *x, **y: in_a_new_run([2], 2, plus(1)) and frontier(*x, **y))
    assert run("frontier", 20, "--mu", 1)[0] == 0
    kept = set(tmp_path.glob("*.trace"))
    in_a_new_run([2], 2, plus(2))
    assert set(tmp_path.glob("*.trace")) == kept != set()


@pytest.mark.parametrize("jax_folder", ["", "gs://bucket"], indirect=True)
def test_no_trace_is_kept_where_jax_has_no_folder(jax_folder, tmp_path):
    with disk_cache.programs_kept_in(tmp_path):
        assert disk_cache._folder is None
