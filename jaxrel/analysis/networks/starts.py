"""Where a fit with hidden units begins."""

from functools import partial

import jax
import numpy as np

from jaxrel.analysis.inputs.options import host_generator
from jaxrel.analysis.networks.recording import Recording
from jaxrel.analysis.networks.visible import VisibleFit
from jaxrel.kernels.networks.coordinates import Coordinates
from jaxrel.kernels.networks.kinetic import residual_moments
from jaxrel.kernels.numerics.sizes import pad_to
from jaxrel.runtime.data_passes import sum_over_chunks
from jaxrel.runtime.device import program

_residuals = program(residual_moments)


def common_inputs(recording: Recording, visible: VisibleFit, n_hidden: int) -> np.ndarray:
    """Couplings from hidden units that would explain the strongest correlations left by the fit without them."""
    products = sum_over_chunks(partial(_residuals, visible.network), recording.chunks())
    covariance = np.asarray(products) / recording.n_steps
    spread = np.sqrt(np.diag(covariance) + 1 / recording.n_steps)
    strength, directions = np.linalg.eigh(covariance / np.outer(spread, spread))
    strength = np.maximum(strength[::-1][:n_hidden], 1)
    couplings = directions[:, ::-1][:, :n_hidden] * np.sqrt(strength - 1) / np.maximum(spread, 0.3)[:, None]
    return pad_to(couplings, n_hidden)


def with_hidden(visible: Coordinates, *, n_steps: int, n_hidden: int, coupled: bool, l2: float) -> Coordinates:
    """Coordinates with rows and columns for hidden units, which are taken to be seen, and up half of the time."""
    mean, axes, scale, precision, past_axes = visible
    n, n_inputs = len(scale), len(mean)
    at = [n] * n_hidden
    unit_scale = 1 / np.sqrt(n_steps + l2)
    axes = np.insert(np.insert(axes, at, 0, axis=0), at, 0, axis=1)
    axes[n : n + n_hidden, n : n + n_hidden] = np.eye(n_hidden)
    field_scale = scale[:, n_inputs]
    from_hidden = np.where(precision[:, n_inputs] > 0, 0, 1 / np.sqrt(field_scale**-2 + l2))
    busiest = field_scale.argmin()
    own = np.insert(scale[busiest] * unit_scale / field_scale[busiest], at, unit_scale * coupled)
    if past_axes is not None:
        own[-past_axes.shape[1] :] = 0  # hidden units have no history
    scale = np.vstack([np.insert(scale, at, from_hidden[:, None], axis=1), np.tile(own, (n_hidden, 1))])
    precision = np.vstack([np.insert(precision, at, l2, axis=1), np.full((n_hidden, len(own)), l2)])
    precision[n:, n_inputs + n_hidden] = 0.01  # or a hidden unit with nothing to do could drift to a constant
    return Coordinates(np.insert(mean, at, 0), axes, scale, precision, past_axes)


def _varimax(couplings: np.ndarray) -> np.ndarray:
    """The rotation after which each hidden unit drives few observed ones strongly (Kaiser's varimax)."""
    turn = np.eye(couplings.shape[1])
    for _ in range(100):
        turned = couplings @ turn
        left, _, right = np.linalg.svd(couplings.T @ (turned * (turned**2 - np.mean(turned**2, axis=0))))
        turn = left @ right
    return turn


def starting_point(
    visible: VisibleFit, coordinates: Coordinates, couplings: np.ndarray, key: jax.Array, number: int
) -> np.ndarray:
    """The fit without hidden units, with the `common_inputs` turned apart in the first two starts, and then at random.

    The noise matters where there are none: with no coupling from a hidden unit, its gradient is zero.

    That fit credits the observed units with the memory of a slow hidden one, and can leave it at a lesser maximum. So
    the second of every four starts has no couplings among observed units, and slow hidden ones that mostly keep them
    at rest.
    """
    n, n_hidden = couplings.shape
    rng = host_generator(key)
    turn = _varimax(couplings) if number < 2 else np.linalg.qr(rng.normal(size=(n_hidden, n_hidden)))[0]
    weights = np.einsum("ih,hk->ik", couplings, turn) + rng.normal(0, 0.02, couplings.shape)
    point = pad_to(np.insert(visible.minimum.point, [n] * n_hidden, 0, axis=1), n + n_hidden, axis=0)
    mean, _, scale, *_ = coordinates
    hidden = slice(n, n + n_hidden)
    added = np.zeros(point.shape)
    added[:n, hidden] = weights
    if number % 4 == 1:
        point[:, :n] = 0
        rest = 0.6 * np.sign(mean[:n] @ weights)
        added[:, hidden] = np.vstack([1.5 * weights, np.eye(n_hidden)])
        added[:, len(mean)] = np.r_[np.zeros(n), np.arctanh(rest)] - added[:, hidden] @ rest
    return point + np.divide(added, scale, out=np.zeros(point.shape), where=scale > 0)
