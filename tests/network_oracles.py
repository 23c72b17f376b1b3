"""Slow, plain versions of the network models, and scores against known networks."""

import itertools

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import logsumexp


def states(n):
    return np.array(list(itertools.product((-1.0, 1.0), repeat=n)))


def over_all_paths(couplings, fields, spins, outside=0.0):
    """The log likelihood, its gradient in the couplings and the fields, and the hidden means, by listing every path."""
    n_times, n_hidden = len(spins), len(fields) - spins.shape[1]
    paths = states(n_times * n_hidden).reshape(-1, n_times, n_hidden)
    x = np.concatenate([np.broadcast_to(spins, (len(paths), *spins.shape)), paths], axis=2)
    theta = fields + x[:, :-1] @ couplings.T + outside
    log_p = (x[:, 1:] * theta - np.logaddexp(theta, -theta)).sum(axis=(1, 2)) - n_hidden * np.log(2)
    share, residual = np.exp(log_p - logsumexp(log_p)), x[:, 1:] - np.tanh(theta)
    gradient = np.einsum("p,pti,ptj->ij", share, residual, x[:, :-1]), np.einsum("p,pti->i", share, residual)
    return logsumexp(log_p), *gradient, np.einsum("p,pth->th", share, paths)


def random_network(n_observed, n_hidden, gain=1.0, boost=1.0, seed=0):
    """Normal couplings of variance gain^2 / units; those to or from a hidden unit are `boost` times larger."""
    n = n_observed + n_hidden
    couplings = np.random.default_rng(seed).normal(0, gain / np.sqrt(n), (n, n))
    couplings[n_observed:] *= boost
    couplings[:n_observed, n_observed:] *= boost
    return couplings


def relative_error(estimate, truth):
    return float(np.linalg.norm(estimate - truth) / np.linalg.norm(truth))


def matched(estimate, truth, n):
    """The order and the signs of the estimate's units that bring its hidden ones closest to the true ones."""
    overlap = truth[:n, n:].T @ estimate[:n, n:] + truth[n:, :n] @ estimate[n:, :n].T
    rows, columns = linear_sum_assignment(-np.abs(overlap))
    return np.r_[np.arange(n), n + columns], np.r_[np.ones(n), np.sign(overlap[rows, columns])]


def block_errors(estimate, truth, n):
    """The relative error of the couplings among observed units, and of those from hidden units to them."""
    order, sign = matched(estimate, truth, n)
    estimate = estimate[np.ix_(order, order)] * np.outer(sign, sign)
    return relative_error(estimate[:n, :n], truth[:n, :n]), relative_error(estimate[:n, n:], truth[:n, n:])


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


def contact_precision(result, structure, top):
    """The share of the `top` ranked pairs within 8 angstrom, from a file of two positions, a score and a distance."""
    table = np.loadtxt(structure)
    close = {(int(i), int(j)) for i, j, _, distance in table if distance < 8}
    pairs = result.to_frame().head(top)
    return np.mean([pair in close for pair in zip(pairs.position_1, pairs.position_2, strict=True)])
