"""Every public kernel lowers for CUDA and TPU, with no float64 in 32-bit mode and no product at reduced precision."""

import inspect
import re

import jax
import numpy as np
import pytest

from jaxrel import kernels
from jaxrel.runtime.device import scope

ON_THE_HOST = {"max_classes", "population_sampler", "power_law_sampler", "resampler"}
NAMES = [name for name in kernels.__all__ if not isinstance(getattr(kernels, name), type) and name not in ON_THE_HOST]
STATIC = {"n_classes": 8, "capacity": 64, "n_counts": 8, "n_single": 8, "n_spins": 4, "n_letters": 3, "n_values": 4}
STATIC |= {"objective": kernels.relevance, "method": "tap"}


def arguments(name):
    """Arguments by their names: those that are traced, and those that select the program."""

    def floats(*shape):
        return np.full(shape, 0.5, np.float32)

    def integers(*shape):
        return np.ones(shape, np.int32)

    spectrum = kernels.Spectrum(np.arange(1, 9, dtype=np.int32), integers(8))
    steps = kernels.Steps(floats(16, 2), floats(16, 2), floats(16, 1), integers(16), np.ones(16, bool))
    linear = kernels.LinearModel(floats(8, 2), floats(8, 3), floats(8, 3), floats(3), integers(8))
    rings = kernels.Rings(floats(3, 4, 2), floats(3, 4, 1), floats(3, 4, 3, 2))
    moments = kernels.IsingMoments(floats(3, 3), floats(3), floats(4))
    chains = {
        **{"model": kernels.IsingModel(floats(3, 3), floats(3), floats(4)), "spins": floats(3, 8), "found": moments},
        **{"centre": floats(3), "free_fields": floats(3), "shares": floats(5), "gain": 0.5, "floor": 0.5},
        "target": kernels.MomentTarget(moments, 5, 0.5, np.ones(3, bool), np.ones(4, bool)),
    }
    potts = {"couplings": floats(4, 4, 3, 3), "fields": floats(4, 3), "weights": floats(8)}
    traced = {
        **dict.fromkeys(["first", "second", "sizes", "labels", "values", "counts", "ticks", "n_bins"], integers(8)),
        **dict.fromkeys(["group", "order"], integers(8)),
        **dict.fromkeys(
            ["sample_size", "n_states", "size", "length", "n", "n_spikes", "n_ticks", "n_blocks", "top"], 5
        ),
        **dict.fromkeys(["mu", "total", "temperature", "resolution", "coverage", "duration", "exponent"], 0.5),
        **dict.fromkeys(["minimum", "x", "log_patterns"], 2.0),
        **dict.fromkeys(["present", "subset"], np.ones(8, bool)),
        "probabilities": floats(8),
        **dict.fromkeys(["rows", "codes"], integers(8, 4)),
        **{"key": jax.random.key(0), "spectrum": spectrum, "weights": floats(8), "correlation": floats(8, 8)},
        **{"couplings": floats(3, 3), "fields": floats(3), "spins": floats(8, 3), "outside": floats(8, 3)},
        **{"start": floats(3), "pairs": floats(4, 4, 3, 3), "steps": steps, "hidden": floats(16, 1)},
        "network": kernels.Network(floats(3, 3), floats(3), floats(3, 1), floats(2, 3)),
        "cells": kernels.Cells(*integers(4, 8)),
        "trials": kernels.Trials(*integers(3, 2), integers(8)),
        "particles": floats(1, 4),
        **{"rings": rings, "sums": floats(4, 2, 3), "turns": integers(8, 4), "n_free": 8},
        "state": kernels.ChainState(spectrum, 0.5),
    }
    built = {
        "moments": lambda: kernels.ring_moments(rings),
        "regression": lambda: kernels.ring_regression(kernels.ring_moments(rings), 8, 2),
        "rungs": lambda: kernels.ladder(100, 8, 8),
        "table": lambda: kernels.table_of(integers(8, 8), 4),
        "paths": lambda: kernels.partition_posterior(spectrum).paths,
    }
    traced |= {
        "ascent_step": {"state": integers(16)},
        "cells_of_table": {"table": integers(4, 4)},
        "start_lasso": {"point": floats(8)},
        "lasso_step": {"state": jax.eval_shape(kernels.start_lasso, floats(8)), "value": 0.5, "gradient": floats(8)},
        "ising_sweep": {"spins": floats(3)},
        **dict.fromkeys(["ising_step", "chain_moments", "moment_step", "anneal_ising"], chains),
        "visible_likelihood": {"network": kernels.Network(floats(2, 2), floats(2), floats(2, 1), floats(2, 2))},
        "linear_contrasts": {"values": floats(8), "model": linear},
        "distance_contrasts": {"gram": floats(8, 8), "model": linear, "related": integers(2, 8)},
        "explained_share": {"values": floats(8)},
        "belief_sweep": {"tiles": jax.tree.map(lambda x: x[None], steps), "messages": floats(1, 1, 2, 16)},
        "gibbs_sweep": {"tiles": jax.tree.map(lambda x: x[None], steps), "hidden": floats(1, 16, 1)},
        **dict.fromkeys(["contact_scores", "potts_pseudolikelihood", "zero_sum_gauge"], potts),
    }.get(name, {})
    if name in ("resample", "draw_power_law"):
        traced["sampler"] = (
            kernels.resampler(spectrum) if name == "resample" else kernels.power_law_sampler(spectrum, 2, 2)
        )
    static = STATIC | {
        **{name: {"sample_size": 8} for name in ("draw_ising", "expected_relevance", "expected_resolution")},
        "hidden_field_spins": {"sample_size": 8},
        "hill_number": {"order": 2},
        "ring_regression": {"n_sources": 2},
        "uniform_ticks": {"size": 8},
    }.get(name, {})
    parameters = inspect.signature(getattr(kernels, name)).parameters.values()
    needed = [parameter.name for parameter in parameters if parameter.default is parameter.empty]
    given = {
        key: jax.eval_shape(built[key]) if key in built and key not in traced else traced[key]
        for key in needed
        if key not in static
    }
    return given, {key: static[key] for key in needed if key in static}


def imprecise_products(module):
    """The lines of a lowered module that multiply matrices in fewer bits than they have."""
    products = re.findall(r".*stablehlo\.(?:dot|convolution).*", module)
    return [line for line in products if line.count("HIGHEST") != 2]


@pytest.mark.parametrize("name", NAMES)
def test_kernel_lowers(name):
    traced, static = arguments(name)
    program = jax.jit(lambda traced: jax.tree.leaves(getattr(kernels, name)(**traced, **static)))
    module = jax.export.export(program, platforms=("cuda", "tpu"))(traced).mlir_module()
    assert "f64" not in module
    assert not imprecise_products(module)


@pytest.mark.parametrize("name", ["log_partition", "log_pseudolikelihood", "potts_pseudolikelihood"])
def test_gradients_multiply_at_full_precision(name):
    traced, _ = arguments(name)
    gradient = jax.grad(lambda couplings: getattr(kernels, name)(**(traced | {"couplings": couplings})))
    module = jax.jit(gradient).lower(traced["couplings"]).as_text()
    assert "dot_general" in module
    assert not imprecise_products(module)


def test_programs_multiply_at_full_precision():
    def lowered():
        return jax.jit(lambda x: x @ x).lower(np.eye(2, dtype=np.float32)).as_text()

    assert imprecise_products(lowered())
    with scope():
        assert not imprecise_products(lowered())
