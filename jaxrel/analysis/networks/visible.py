"""The kinetic model with every unit observed: one logistic regression per unit."""

from functools import partial
from typing import NamedTuple

import jax
import numpy as np

from jaxrel.analysis.engine.minimize import Minimum, Objective, minimize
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
_errors = program(kinetic.wrong_predictions)


class VisibleFit(NamedTuple):
    """A fit with no hidden units, which is also the start of one with them."""

    minimum: Minimum
    coordinates: Coordinates
    network: Network
    log_likelihoods: np.ndarray
    """Of each unit."""
    notes: list[str]

    @property
    def log_likelihood(self) -> float:
        return float(self.log_likelihoods.sum())


def _coordinates(recording: Recording, squares: np.ndarray, rate: np.ndarray, l2: float, *, turn: bool) -> Coordinates:
    """With `turn` they lie along the principal axes of the inputs, and otherwise each is one input's weight."""
    n, n_windows = recording.n_steps, recording.n_windows
    mean = squares[-1, :-1] / n
    scatter = squares[:-1, :-1] - n * np.outer(mean, mean)
    spread, axes = np.linalg.eigh(scatter) if turn else (np.diag(scatter), np.eye(len(mean)))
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


def unturned_start(recording: Recording, l2: float) -> tuple[Coordinates, np.ndarray]:
    """Coordinates in which each coupling is one of them, and the point there at which units are independent."""
    n = recording.n_steps
    squares, products = jax.device_get(sum_over_chunks(_moments, recording.chunks()))
    rate = products[:, -1] / n
    coordinates = _coordinates(recording, squares, rate, l2, turn=False)
    return coordinates, _start(coordinates, np.outer(rate, squares[-1]), n)


def objective_in(recording: Recording, coordinates: Coordinates) -> Objective:
    """Each unit's penalty less its log likelihood."""
    frame = to_device(coordinates)
    chunks = recording.chunks()

    def objective(point: jax.Array) -> tuple[jax.Array, jax.Array]:
        return cost_program(point, frame, *sum_over_chunks(partial(_likelihood, network_program(point, frame)), chunks))

    return objective


def fit_from(
    recording: Recording, coordinates: Coordinates, start: np.ndarray, *, max_iterations: int, progress: bool | None
) -> VisibleFit:
    """Fit all units side by side."""
    objective = objective_in(recording, coordinates)
    tolerance = _TOLERANCE * recording.n_steps
    minimum = minimize(objective, start, tolerance=tolerance, max_iterations=max_iterations, progress=progress)
    network = jax.device_get(network_program(minimum.point, coordinates))
    values = np.asarray(cost_program(minimum.point, coordinates, minimum.value, network)[0])  # penalty less cost
    return VisibleFit(minimum, coordinates, network, values, notes=[])


def fit_visible(recording: Recording, l2: float, *, max_iterations: int, progress: bool | None) -> VisibleFit:
    """Fit every coupling, and note what the data cannot determine."""
    notes = check_layout(recording.spins)
    n = recording.n_steps
    squares, products = jax.device_get(sum_over_chunks(_moments, recording.chunks()))
    coordinates = _coordinates(recording, squares, products[:, -1] / n, l2, turn=True)
    start = _start(coordinates, products, n)
    fit = fit_from(recording, coordinates, start, max_iterations=max_iterations, progress=progress)
    flawless = _never_wrong(recording, fit.network, fit.log_likelihoods)
    notes += _describe_data(recording, squares, products, coordinates, flawless=flawless, l2=l2)
    return fit._replace(notes=notes)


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
