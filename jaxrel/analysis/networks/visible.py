"""The kinetic model with every unit observed: one logistic regression per unit."""

from functools import partial
from typing import NamedTuple

import jax
import numpy as np

from jaxrel.analysis.engine.minimize import Minimum, minimize
from jaxrel.analysis.inputs.spins import check_layout
from jaxrel.analysis.networks.notes import describe_gaps, held_by, name_units, unseen_pairs
from jaxrel.analysis.networks.recording import Recording
from jaxrel.kernels.networks import kinetic
from jaxrel.kernels.networks.coordinates import Coordinates, network_at, penalised
from jaxrel.kernels.networks.kinetic import Network
from jaxrel.kernels.numerics.sizes import pad_to
from jaxrel.runtime.data_passes import by_tiles, sum_over_chunks, to_device
from jaxrel.runtime.device import program

_TOLERANCE = 2e-11  # nats per unit and step, which leaves about 1e-5 in a coupling
_LEAST_SPREAD = 1e-10  # the data say nothing along an axis of the inputs with less variance than this
_SEPARABLE_LOSS = 0.4  # nats per step. Separable data leave little uncertainty, so a unit that loses more needs no look

network_program = program(network_at)
cost_program = program(penalised)
_moments = program(kinetic.step_moments)
_past_moments = program(kinetic.past_moments)
_likelihood = program(partial(by_tiles, kinetic.visible_likelihood))
_information = program(kinetic.unit_information)
_errors = program(kinetic.wrong_predictions)


class VisibleFit(NamedTuple):
    """A fit with no hidden units, which is also the start of one with them."""

    minimum: Minimum
    coordinates: Coordinates
    network: Network
    log_likelihood: float
    notes: list[str]


def _coordinates(recording: Recording, squares: np.ndarray, rate: np.ndarray, l2: float) -> Coordinates:
    n, n_windows = recording.n_steps, recording.n_windows
    mean = squares[-1, :-1] / n
    spread, axes = np.linalg.eigh(squares[:-1, :-1] - n * np.outer(mean, mean))
    spread = np.where(spread > _LEAST_SPREAD * n, spread, np.inf)
    curvature = np.outer(np.maximum(1 - rate**2, 1 / n), np.r_[spread, n, np.full(n_windows, n / max(n_windows, 1))])
    past_axes = None
    if recording.history > 1:
        spread, past_axes = np.linalg.eigh(jax.device_get(sum_over_chunks(_past_moments, recording.chunks())))
        spread = np.where(spread > _LEAST_SPREAD * n, spread, np.inf)
        curvature = np.c_[curvature, np.maximum(1 - rate**2, 1 / n)[:, None] * spread]
    precision = np.full(curvature.shape, l2)
    constant = np.abs(rate) == 1
    precision[:, len(mean)] = constant  # or that unit's field would be infinite
    scale = 1 / np.sqrt(curvature + precision)
    scale[constant] *= np.arange(scale.shape[1]) == len(mean)
    return Coordinates(mean, axes, scale, precision, past_axes)


def _start(coordinates: Coordinates, products: np.ndarray, n: int) -> np.ndarray:
    """Linear discriminant analysis, which is close to the answer. It overshoots for sparse units, which start at 0."""
    mean, axes, scale, *_ = coordinates
    rate = products[:, -1] / n
    newton = np.einsum("ij,jk->ik", products[:, :-1] - n * np.outer(rate, mean), axes) * scale[:, : len(mean)]
    explained = np.sum(newton**2, axis=1) / n
    gain = (np.abs(rate) < 0.7) / np.maximum(1 - explained, 0.2)
    fields = (np.arctanh(rate * n / (n + 1)) + rate * explained * gain) / scale[:, len(mean)]
    return pad_to(np.c_[gain[:, None] * newton, fields], scale.shape[1])


def fit_visible(recording: Recording, l2: float, *, max_iterations: int, progress: bool | None) -> VisibleFit:
    """Fit all units side by side."""
    notes = check_layout(recording.spins)
    n = recording.n_steps
    chunks = recording.chunks()
    squares, products = jax.device_get(sum_over_chunks(_moments, chunks))
    coordinates = _coordinates(recording, squares, products[:, -1] / n, l2)
    frame = to_device(coordinates)

    def objective(point: jax.Array) -> tuple[jax.Array, jax.Array]:
        return cost_program(point, frame, *sum_over_chunks(partial(_likelihood, network_program(point, frame)), chunks))

    start = _start(coordinates, products, n)
    minimum = minimize(objective, start, tolerance=_TOLERANCE * n, max_iterations=max_iterations, progress=progress)
    network = jax.device_get(network_program(minimum.point, frame))
    values = np.asarray(cost_program(minimum.point, frame, minimum.value, network)[0])  # the penalty less the cost
    flawless = _never_wrong(recording, network, values)
    notes += _describe_data(recording, squares, products, coordinates, flawless=flawless, l2=l2)
    return VisibleFit(minimum, coordinates, network, float(values.sum()), notes)


def _never_wrong(recording: Recording, network: Network, log_likelihoods: np.ndarray) -> np.ndarray:
    suspect = -log_likelihoods < _SEPARABLE_LOSS * recording.n_steps
    if not suspect.any():
        return suspect
    return suspect & (np.asarray(sum_over_chunks(partial(_errors, network), recording.chunks())) == 0)


def _describe_data(
    recording: Recording, squares: np.ndarray, products: np.ndarray, frame: Coordinates, flawless: np.ndarray, l2: float
) -> list[str]:
    """Notes on what the data, with these `step_moments`, cannot determine."""
    n, n_units, names = recording.n_steps, recording.n_units, recording.spins.names
    targets, sources = products[:, -1], squares[-1, :n_units]
    fixed_target, fixed_source = np.abs(targets) == n, np.abs(sources) == n
    constant = fixed_target | fixed_source
    unseen = unseen_pairs(products[:, :n_units], targets, sources, n)
    notes = describe_gaps(fixed_target & fixed_source, unseen, link="->", names=names, l2=l2)
    for one_sided, end, way in (constant & ~fixed_source, "first", "to"), (constant & ~fixed_target, "last", "from"):
        if one_sided.any():
            notes.append(
                f"{name_units(one_sided, names)} changed only in a trial's {end} row, so the couplings {way} there are"
                " left at 0"
            )
    flat = frame.scale[np.abs(targets).argmin(), : len(frame.mean)] == 0
    varies = np.diag(squares)[:-1] - squares[-1, :-1] ** 2 / n > 0.5  # a spin that flips once gives at least 2
    if flat.sum() > np.sum(~varies) and not constant.all():
        notes.append(
            "some units or covariates are copies or sums of others, so the data cannot tell their effects apart and"
            " the fit shares them out"
        )
    if (separable := flawless & ~constant & ~unseen.any(axis=1)).any():
        notes.append(
            f"the data are separable for {name_units(separable, names)}: every step is predicted without error, so the"
            f" size of the couplings there is set by {held_by(l2)}"
        )
    return notes


def _covariance(recording: Recording, fit: VisibleFit, l2: float, unit: int) -> np.ndarray:
    """The inverse curvature among one unit's couplings, covariate weights and field, with all else free."""
    mean, precision = fit.coordinates.mean, fit.coordinates.precision
    of_chunk = partial(_information, fit.network, np.int32(unit))
    information, by_window = jax.device_get(sum_over_chunks(of_chunk, recording.chunks()))
    n_spans = len(information) - len(mean) - 1
    mean = np.r_[np.zeros(n_spans), mean]
    ridge = max(l2, 1e-12 * recording.n_steps)
    centre = np.r_[mean, 1]
    information = information - np.einsum("wi,wj->ij", by_window / (by_window[:, -1:] + ridge), by_window)
    prior = np.diag(np.r_[np.full(len(mean), ridge), 0]) + precision[unit, len(mean) - n_spans] * np.outer(
        centre, centre
    )
    prior[-1, -1] += 1e-12 * recording.n_steps  # with no penalty, the offsets can take the field's place
    return np.linalg.inv(information + prior)[n_spans:, n_spans:]


def parameter_errors(recording: Recording, fit: VisibleFit, l2: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The standard errors of the couplings, of the covariates' weights in their own units, and of the fields."""
    n = recording.n_units
    centre, spread = recording.covariate_scale
    spins, covariates = recording.spins.rows[recording.moves], recording.covariates.rows[recording.moves]
    # An input that never varies has its weight held at 0, so its part of the drive belongs to the field.
    fixed = np.where(np.ptp(spins, axis=0) == 0, spins[0], 0)
    field = np.r_[fixed, np.where(np.ptp(covariates, axis=0) > 0, -centre / spread, 0), 1]
    covariances = (_covariance(recording, fit, l2, unit) for unit in range(n))
    errors = np.sqrt(np.abs([np.r_[np.diag(x)[:-1], np.einsum("i,ij,j", field, x, field)] for x in covariances]))
    return errors[:, :n], errors[:, n:-1] / spread, errors[:, -1]
