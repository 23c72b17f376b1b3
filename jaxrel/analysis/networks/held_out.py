"""Scoring kinetic models on steps that they were not fitted to."""

from dataclasses import replace

from jaxrel.analysis.inputs.options import Seed, key_of
from jaxrel.analysis.inputs.spins import Tables, check_names
from jaxrel.analysis.networks.likelihood import step_likelihoods
from jaxrel.analysis.networks.recording import as_recording
from jaxrel.analysis.networks.simulate_kinetic import network_of
from jaxrel.records.networks import KineticIsingFit
from jaxrel.runtime.device import scope


def held_out_likelihood(
    fit: KineticIsingFit,
    spins: Tables,
    covariates: Tables | None = None,
    seed: Seed = 0,
    *,
    progress: bool | None = None,
) -> float:
    """The log likelihood of other `spins` under `fit`, in nats, given the first row of each trial.

    It is exact up to 10 hidden units, whatever method made the fit. Beyond that a particle filter, which takes the
    `seed`, estimates it and errs low. `progress` is as in `fit_kinetic_ising`.
    """
    if not isinstance(fit, KineticIsingFit):
        raise ValueError(f"fit must come from fit_kinetic_ising, not be a {type(fit).__name__}")
    recording = as_recording(spins, covariates, fit.field_window, fit.history)
    recording = replace(recording, history_centre=fit.history_centre)
    if recording.n_units != fit.n_observed:
        raise ValueError(f"spins has {recording.n_units:,} units, but the fit has {fit.n_observed:,} observed ones")
    check_names(recording.spins, "spins", fit.names)
    network = network_of(fit, recording.covariates)
    with scope():
        steps = recording.steps(standardise=False)
        return float(step_likelihoods(network, steps, recording.chunk_rows(fit.n_hidden), key_of(seed), progress).sum())
