"""Slow, plain versions of the network models, and scores against known networks."""

import itertools

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import logsumexp, softmax


def states(n):
    return np.array(list(itertools.product((-1.0, 1.0), repeat=n)))


def over_all_paths(couplings, fields, spins, outside=0.0):
    """The log likelihood, its gradient in the couplings and the fields, and the hidden means, by listing every path."""
    n_times, n_hidden = len(spins), len(fields) - spins.shape[1]
    paths = states(n_times * n_hidden).reshape(2 ** (n_times * n_hidden), n_times, n_hidden)
    x = np.concatenate([np.broadcast_to(spins, (len(paths), *spins.shape)), paths], axis=2)
    theta = fields + x[:, :-1] @ couplings.T + outside
    log_p = (x[:, 1:] * theta - np.logaddexp(theta, -theta)).sum(axis=(1, 2)) - n_hidden * np.log(2)
    share, residual = np.exp(log_p - logsumexp(log_p)), x[:, 1:] - np.tanh(theta)
    gradient = np.einsum("p,pti,ptj->ij", share, residual, x[:, :-1]), np.einsum("p,pti->i", share, residual)
    return logsumexp(log_p), *gradient, np.einsum("p,pth->th", share, paths)


def lagged(spins, history, centre):
    """Each spin less its centre at the lags from 2 to `history`, as [step, unit, lag]; zero before the first row."""
    padded = np.r_[np.zeros((history, spins.shape[1])), spins - centre]
    return np.stack([padded[history + 1 - lag : len(padded) - lag] for lag in range(2, history + 1)], axis=2)


def forward_backward(couplings, fields, spins, outside=0.0):
    """The log likelihood and the hidden means, from the full matrix of each step between the hidden states."""
    hidden = states(len(fields) - spins.shape[1])
    both = np.array([[[*row, *state] for state in hidden] for row in spins])
    theta = both[:-1] @ couplings.T + fields + outside
    steps = np.prod((1 + both[1:, None] * np.tanh(theta)[:, :, None]) / 2, axis=-1)
    past, future = [np.full(len(hidden), 1 / len(hidden))], [np.ones(len(hidden))]
    for step, late_step in zip(steps, steps[::-1], strict=True):
        past.append(past[-1] @ step / past[-1].sum())
        future.append(late_step @ future[-1] / future[-1].sum())
    posterior = np.multiply(past, future[::-1])
    return np.log(np.sum(past, axis=1)).sum(), posterior @ hidden / posterior.sum(axis=1, keepdims=True)


def ising_probabilities(couplings, fields, potential=None):
    """Of each of `states`, in equilibrium."""
    rows = states(len(fields))
    by_number = 0 if potential is None else potential[(rows > 0).sum(axis=1)]
    return softmax(rows @ fields + np.einsum("si,si->s", rows @ couplings, rows) / 2 + by_number)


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


def contact_precision(result, structure, top):
    """The share of the `top` ranked pairs within 8 angstrom, from a file of two positions, a score and a distance."""
    table = np.loadtxt(structure)
    close = {(int(i), int(j)) for i, j, _, distance in table if distance < 8}
    pairs = result.to_frame().head(top)
    return np.mean([pair in close for pair in zip(pairs.position_1, pairs.position_2, strict=True)])
