"""Maximum-likelihood clustering of a correlation matrix."""

import jax
import numpy as np
from numpy.typing import ArrayLike

from jaxrel import kernels
from jaxrel.analysis.inputs.containers import from_polars, is_pandas, refuse_tracer, unmasked
from jaxrel.analysis.inputs.options import check_size
from jaxrel.kernels.numerics.sizes import bucket, pad_to
from jaxrel.records.curves import Clustering
from jaxrel.runtime.device import on_host, program, scope

MAX_SERIES = 2**14
_ROUNDING = 1e-5  # of a matrix computed in 32 bits, or saved to six decimals
_IDENTICAL = 1 - 1e-12  # a correlation above this is 1 but for rounding

_merge_program = program(kernels.merge_clusters)
_move_program = program(kernels.move_items)


def check_series(n_series: int) -> None:
    """Refuse more series than can be clustered."""
    check_size(n_series, "series", limit=MAX_SERIES, n_bytes=40 * n_series**2, remedy="Cluster fewer of them")


def _checked(correlation: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The symmetric matrix, and the names of its series."""
    refuse_tracer(correlation, "merge_clusters")
    matrix = unmasked(correlation, "correlation")
    if matrix.dtype.kind not in "iuf" or matrix.ndim != 2 or not 2 <= len(matrix) == matrix.shape[1]:
        raise ValueError(
            f"a correlation matrix must be square, of numbers and at least 2 x 2, not {matrix.dtype} of shape"
            f" {matrix.shape}; for series in columns, pass numpy.corrcoef(series, rowvar=False)"
        )
    check_series(len(matrix))
    frame = from_polars(correlation)
    names = frame.columns.to_numpy() if is_pandas(frame, "DataFrame") else np.arange(len(matrix))

    def refuse(wrong: np.ndarray, cause: str) -> None:
        if wrong.any():
            row, column = divmod(int(wrong.argmax()), len(matrix))
            pair = " with ".join(map(repr, names[[row, column]].tolist()))
            raise ValueError(f"the correlation of {pair} is {matrix[row, column]:.6g}: {cause}")

    refuse(~np.isfinite(matrix), "every entry must be finite; a constant series or a missing value gives NaN")
    off_one = np.diag(abs(matrix.diagonal() - 1.0) > _ROUNDING)
    refuse(off_one, "the diagonal must be 1; is this a covariance or a distance?")
    refuse((matrix > 1 + _ROUNDING) | (matrix < -1 - _ROUNDING), "it must lie between -1 and 1")
    # One array serves for the difference and then the mean: each new one costs as much as a pass over it.
    work = np.subtract(matrix, matrix.T, dtype=float)
    refuse(np.abs(work, out=work) > _ROUNDING, "the matrix must be symmetric")
    identical = matrix > _IDENTICAL
    np.fill_diagonal(identical, False)
    refuse(identical, "identical series have an infinite likelihood; leave one out")
    np.add(matrix, matrix.T, out=work, dtype=float)
    return np.divide(work, 2, out=work), names


def cluster_correlations(correlation: ArrayLike, refine: bool = True) -> Clustering:
    """Group series that each follow their cluster's common signal, by maximum likelihood (Giada & Marsili 2001).

    The pair of clusters that adds most to the likelihood merges first, and `labels` is the likeliest cut.

    Args:
        correlation: A matrix or a DataFrame. It need not be positive definite.
        refine: Whether to go on to move single series while that gains. The dendrogram is then built again to pass
            through the better clusters. Without it, the result is that of merging alone, as in the paper.

    Returns:
        The dendrogram, with the log-likelihood of each cut.

    >>> cluster_correlations([[1, 0.1, 0.8], [0.1, 1, 0.0], [0.8, 0.0, 1]])
    Clustering(n_clusters=2, log_likelihood=0.510826, labels=[0, 1, 0])
    """
    matrix, names = _checked(correlation)
    n = len(matrix)
    size = bucket(n, 64, per_octave=1 if n <= 512 else 4)
    matrix = np.pad(matrix, (0, size - n))

    def through(groups: np.ndarray) -> Clustering:
        children, sizes, gains = (x[: n - 1] for x in jax.device_get(_merge_program(on_device, groups, n)))
        linkage = np.column_stack([children, np.arange(1.0, n), sizes])
        return Clustering(linkage, log_likelihoods=np.append(0, np.cumsum(gains)), names=names)

    # Each merge and each move depends on the last, so an accelerator would only wait between them.
    with on_host(), scope():
        on_device = jax.device_put(matrix)
        clustering = through(np.zeros(size, int))
        while refine:
            labels = pad_to(clustering.labels, size)
            moved = np.asarray(_move_program(on_device, labels, n), int)
            if np.array_equal(moved, labels) or (better := through(moved)).log_likelihood <= clustering.log_likelihood:
                break
            clustering = better
    return clustering
