"""The kinetic model with every unit observed: one logistic regression per unit."""

from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxrel.analysis.engine.minimize import Minimum, minimize
from jaxrel.analysis.inputs.spins import check_layout
from jaxrel.analysis.networks.notes import describe_gaps, held_by, name_units, unseen_pairs
from jaxrel.analysis.networks.recording import Recording
from jaxrel.kernels.networks import kinetic
from jaxrel.kernels.networks.coordinates import Coordinates, network_at, penalised
from jaxrel.kernels.networks.kinetic import Network
from jaxrel.runtime.data_passes import by_tiles, sum_over_chunks, to_device
from jaxrel.runtime.device import program

_TOLERANCE = 2e-11  # nats per unit and step, which leaves about 1e-5 in a coupling

_moments, _likelihood = program(kinetic.step_moments), program(partial(by_tiles, kinetic.visible_likelihood))
_information, _errors = program(kinetic.unit_information), program(kinetic.wrong_predictions)


def _cost(point: jax.Array, coordinates: Coordinates, values: jax.Array, gradient: Network) -> tuple[jax.Array, ...]:
    penalty, slope = penalised(point, coordinates, gradient)
    return penalty - values, slope


_network, _cost_program = program(network_at), program(_cost)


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
    spread = np.where(spread > 1e-10 * n, spread, np.inf)  # the data say nothing along an axis of no spread
    curvature = np.outer(np.maximum(1 - rate**2, 1 / n), np.r_[spread, n, np.full(n_windows, n / max(n_windows, 1))])
    precision = np.full(curvature.shape, l2)
    constant = np.abs(rate) == 1
    precision[:, len(mean)] = constant  # or that unit's field would be infinite
    scale = 1 / np.sqrt(curvature + precision)
    scale[constant] *= np.arange(scale.shape[1]) == len(mean)
    parts: Any = mean, axes, scale, precision
    return Coordinates(*parts)


def _start(coordinates: Coordinates, products: np.ndarray, n: int) -> np.ndarray:
    """Linear discriminant analysis, which is close to the answer. It overshoots for sparse units, which start at 0."""
    (mean, axes, scale, _), rate = map(np.asarray, coordinates), products[:, -1] / n
    start, field = np.zeros(scale.shape), len(mean)
    newton = np.einsum("ij,jk->ik", products[:, :-1] - n * np.outer(rate, mean), axes) * scale[:, :field]
    explained = np.sum(newton**2, axis=1) / n
    gain = (np.abs(rate) < 0.7) / np.maximum(1 - explained, 0.2)
    start[:, :field] = gain[:, None] * newton
    start[:, field] = (np.arctanh(rate * n / (n + 1)) + rate * explained * gain) / scale[:, field]
    return start


def fit_visible(recording: Recording, l2: float, max_iterations: int, progress: bool | None) -> VisibleFit:
    """Fit all units side by side."""
    n, n_units, names = recording.n_steps, recording.n_units, recording.spins.names
    notes = check_layout(recording.spins)
    squares, products = jax.device_get(sum_over_chunks(_moments, recording.chunks()))
    rate = products[:, -1] / n
    coordinates = _coordinates(recording, squares, rate, l2)
    start, field = _start(coordinates, products, n), len(coordinates.mean)
    frame, chunks = to_device(coordinates), recording.chunks()

    def objective(point: jax.Array) -> Any:
        return _cost_program(point, frame, *sum_over_chunks(partial(_likelihood, _network(point, frame)), chunks))

    minimum = minimize(objective, start, _TOLERANCE * n, max_iterations, progress)
    network = jax.device_get(_network(minimum.point, frame))
    values = np.asarray(_cost_program(minimum.point, frame, minimum.value, network)[0])  # the penalty less the cost
    fixed_target, fixed_source = np.abs(rate) == 1, np.abs(squares[-1, :n_units]) == n
    constant = fixed_target | fixed_source
    unseen = unseen_pairs(products[:, :n_units], products[:, -1], squares[-1, :n_units], n)
    notes += describe_gaps(fixed_target & fixed_source, unseen, "->", names, l2)
    for one_sided, end, way in (
        (fixed_target & ~fixed_source, "first", "to"),
        (fixed_source & ~fixed_target, "last", "from"),
    ):
        if one_sided.any():
            notes.append(
                f"{name_units(one_sided, names)} changed only in a trial's {end} row, so the couplings {way} there are"
                " left at 0"
            )
    flat = ~coordinates.scale[np.abs(rate).argmin(), :field].astype(bool)
    varies = np.diag(squares)[:-1] - squares[-1, :-1] ** 2 / n > 0.5
    if flat.sum() > np.sum(~varies) and not constant.all():
        notes.append(
            "some units or covariates are copies or sums of others, so the data cannot tell their effects apart and"
            " the fit shares them out"
        )
    if (perfect := _never_wrong(recording, network, values) & ~constant & ~unseen.any(axis=1)).any():
        notes.append(
            f"the data are separable for {name_units(perfect, names)}: every step is predicted without error, so the"
            f" size of the couplings there is set by {held_by(l2)}"
        )
    return VisibleFit(minimum, coordinates, network, float(values.sum()), notes)


def _never_wrong(recording: Recording, network: Network, log_likelihoods: np.ndarray) -> np.ndarray:
    # Separable data leave little uncertainty, so most fits need no further look.
    suspect = -log_likelihoods < 0.4 * recording.n_steps
    if not suspect.any():
        return suspect
    return suspect & (np.asarray(sum_over_chunks(partial(_errors, network), recording.chunks())) == 0)


def covariances(recording: Recording, fit: VisibleFit, l2: float, unit: int) -> np.ndarray:
    """The inverse curvature among one unit's couplings, covariate weights and field, with its offsets free."""
    network, (mean, _, _, precision) = fit.network, fit.coordinates
    row = network.rows(slice(unit, unit + 1))
    information, by_window = jax.device_get(sum_over_chunks(partial(_information, row), recording.chunks()))
    ridge, centre = max(l2, 1e-12 * recording.n_steps), np.r_[mean, 1]
    information = information - np.einsum("wi,wj->ij", by_window / (by_window[:, -1:] + ridge), by_window)
    prior = np.diag(np.r_[np.full(len(mean), ridge), 0]) + precision[unit, len(mean)] * np.outer(centre, centre)
    prior[-1, -1] += 1e-12 * recording.n_steps  # with no penalty, the offsets can take the field's place
    return np.linalg.inv(information + prior)
