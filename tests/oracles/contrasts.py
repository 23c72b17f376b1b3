"""A regression's cluster-robust variance and its degrees of freedom, with every matrix written out."""

import numpy as np
from scipy.linalg import block_diag


def cluster_robust(points, columns, cluster):
    """For the last column's coefficient: its estimate on each axis of `points`, the CR2 variance summed over the axes,
    and Bell and McCaffrey's degrees of freedom. Each cluster's rows must be together."""
    weights = np.linalg.pinv(columns)[-1]
    leftover = np.eye(len(columns)) - columns @ np.linalg.pinv(columns)
    blocks = []
    for label in np.unique(cluster):
        members = cluster == label
        spread, directions = np.linalg.eigh(leftover[np.ix_(members, members)])
        inverse_root = np.where(spread > 1e-9, np.abs(spread + 1e-300) ** -0.5, 0)
        blocks.append(weights[members] @ (directions * inverse_root) @ directions.T)
    parts = block_diag(*blocks) @ leftover
    spread = np.linalg.eigvalsh(parts @ parts.T)
    return weights @ points, np.sum((parts @ points) ** 2), spread.sum() ** 2 / np.sum(spread**2)
