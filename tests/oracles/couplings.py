"""Mean-field coupling analysis in plain NumPy."""

import numpy as np


def mean_field_scores(codes, n_letters=21, identity=0.8):
    """Mean-field coupling analysis with its weights, through BLAS. Letter 0 is the gap."""
    (n, length), kept = codes.shape, n_letters - 1
    one_hot = np.eye(n_letters, dtype=np.float32)[codes].reshape(n, -1)
    neighbours = np.zeros(n)
    for first in range(0, n, 2048):  # each pair once
        near = one_hot[first : first + 2048] @ one_hot[first:].T >= identity * length - 1e-6
        neighbours[first : first + 2048] += near.sum(axis=1)
        neighbours[first + 2048 :] += near[:, 2048:].sum(axis=0)
    shares = 1 / neighbours / np.sum(1 / neighbours)
    x = one_hot.reshape(n, length, -1)[:, :, 1:].reshape(n, -1) * np.sqrt(shares)[:, None]
    pairs = x.T @ x
    single, columns = np.diag(pairs) / 2 + 0.5 / n_letters, np.arange(length)
    pairs = (pairs / 2 + 0.5 / n_letters**2).reshape(length, kept, length, kept)
    pairs[columns, :, columns] = single.reshape(length, kept, 1) * np.eye(kept)
    inverse = np.linalg.inv(pairs.reshape(len(single), -1) - np.outer(single, single))
    couplings = np.pad(-inverse.reshape(pairs.shape), ((0, 0), (1, 0), (0, 0), (1, 0)))
    for axis in (1, 3):
        couplings -= couplings.mean(axis, keepdims=True)
    norms = np.sqrt(np.sum(couplings[:, 1:, :, 1:] ** 2, axis=(1, 3))) * (1 - np.eye(length))
    means = norms.sum(axis=1) / (length - 1)
    return (norms - np.outer(means, means) / means.mean()) * (1 - np.eye(length))
