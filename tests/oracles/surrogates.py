"""The test of couplings, with a regression of its own for each pair and a loop over the turns."""

import itertools

import numpy as np


def _residual(values, inputs):
    return values - inputs @ np.linalg.lstsq(inputs, values)[0]


def turned_sums(spins, outside, targets):
    """As [target, source, total or squares, turn], from arrays of [place, ring, ...]."""
    size, _, n = spins.shape
    inputs = np.concatenate([spins, outside], axis=2)
    inputs, targets = ((x - x.mean(axis=0)).reshape(-1, *x.shape[2:]) for x in (inputs, targets))
    sums = np.zeros((targets.shape[2], n, 2, size))
    for i, j in np.ndindex(sums.shape[:2]):
        others = np.delete(inputs, j, axis=1)
        residual = _residual(targets[:, 0, i], np.c_[others, targets[:, 1:, i]])
        unique = _residual(inputs[:, j], others).reshape(size, -1)
        for turn in range(size):
            terms = residual * np.roll(unique, -turn, axis=0).ravel()
            sums[i, j, :, turn] = terms.sum(), np.sum(terms**2)
    return sums


def exact_p_value(sums):
    """Twice the smaller tail among all combinations of turns, from [group, total or squares, turn]."""
    n_groups, _, size = sums.shape
    turns = np.array(list(itertools.product(range(size), repeat=n_groups)))
    total, squares = sums[np.arange(n_groups), :, turns].sum(axis=1).T
    scores = total / np.sqrt(squares + 1)
    return 2 * min(np.mean(scores >= scores[0]), np.mean(scores <= scores[0]))
