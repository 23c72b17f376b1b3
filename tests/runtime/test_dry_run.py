"""The dry run's counts, on programs small enough to count by eye."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

from bench.dry_run.hlo import work_of
from bench.dry_run.recording import Recording
from jaxrel.runtime.device import on_host, program, scope

MODULE = """
%gathering (table: f64[1000], index: s32[100,1]) -> f64[100] {
  %table = f64[1000]{0} parameter(0)
  %index = s32[100,1]{1,0} parameter(1)
  %found = f64[100]{0} gather(%table, %index), offset_dims={}, slice_sizes={1}
  ROOT %twice = f64[100]{0} add(%found, %found)
}

%body (state: f64[1000]) -> f64[1000] {
  %state = f64[1000]{0} parameter(0)
  %index = s32[100,1]{1,0} constant({...})
  %new = f64[100]{0} fusion(%state, %index), kind=kLoop, calls=%gathering
  ROOT %stored = f64[1000]{0} dynamic-update-slice(%state, %new)
}

%test (state: f64[1000]) -> pred[] {
  ROOT %flag = pred[] iota()
}

ENTRY %main (x: f64[1000]) -> f64[1000] {
  %x = f64[1000]{0} parameter(0)
  %a = f64[1000]{0} while(%x), condition=%test, body=%body, backend_config={"known_trip_count":{"n":"5"}}
  ROOT %b = f64[1000]{0} while(%a), condition=%test, body=%body, metadata={op_name="jit(f)/flow_3/while"}
}
"""


def halvings(n):
    def halve(state):
        return state[0] // 2, lax.fori_loop(jnp.int32(0), jnp.int32(3), lambda _, x: x + 1, state[1])

    return lax.while_loop(lambda state: state[0] > 0, halve, (n, 0))[1]


def test_trips_and_waits_are_those_of_the_slowest_item():
    batched = program(jax.vmap(halvings))

    def job():
        with scope():
            found = [np.asarray(batched(np.array([1, n]))).tolist() for n in (8, 100)]
        with on_host(), scope():
            batched(np.array([1, 2**20]))
        return found

    recording = Recording().run(job)
    assert recording.result == [[3, 12], [3, 21]]
    assert recording.steps == (4 * (4 + 7), 2 + (4 + 1) + (7 + 1))


def test_only_the_branch_taken_counts():
    choose = program(lambda flag: lax.cond(flag, lambda: halvings(jnp.int32(8)), lambda: 0))
    taken, skipped = (Recording().run(lambda flag=flag: choose(flag)).steps for flag in (True, False))
    assert (taken, skipped) == ((16, 7), (0, 2))


def test_a_compiled_module_is_read_with_its_loops():
    trips, looks = 2 * 5 + 7, 2 + 7
    gathering, storing = 32 * 100 + 400 + 800, 800 + 800
    work = work_of(MODULE, n_calls=2, ticks={"flow_3_0": 7})
    assert work == (2 * trips + looks, 2 + looks, trips * (gathering + storing) + looks, trips * 300)
    with pytest.raises(ValueError, match="not counted"):
        work_of(MODULE.replace("flow_3", "flow_3/flow_3_0_1x"), 2, {})
