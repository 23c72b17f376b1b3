"""Which parts of the best groups are more than chance would give."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import betaln, gammaln

from jaxrel.analysis.grouping.annealing import Group
from jaxrel.analysis.grouping.scores import Scores

_LEAST_GAIN = math.log(20)  # however few groups were tried
_LOG_FLAT = 30.0  # a prior this strong holds a column's letters equally likely


def gains_of(groups: Sequence[Group], scores: Scores) -> np.ndarray:
    """The log evidence of each group, less that of its columns alone."""
    return scores.of(groups) - [scores.alone[list(group)].sum() for group in groups] if groups else np.zeros(0)


def _alone_under_prior_of(group: Group, scores: Scores) -> float:
    """The log evidence of the columns alone, under the prior that the group's own prior puts on each."""
    log_half = np.log(scores.n_letters[list(group)]).sum() - math.log(2)
    half = math.exp(min(log_half, _LOG_FLAT))
    total = 0.0
    for counts in (scores.counts[column] for column in group):
        total += betaln(half, scores.sample_size) - gammaln(scores.sample_size)
        total -= np.sum(betaln(half / len(counts), counts) - gammaln(counts))
    return total


def _fair_gains(groups: Sequence[Group], scores: Scores) -> np.ndarray:
    """What each group gains by dependence only.

    The more patterns a group has, the nearer to uniform its prior expects each column to be. So columns that are nearly
    uniform gain by joining, even if they are independent. This gain gives them that same prior when they are alone.
    """
    return scores.of(groups) - [_alone_under_prior_of(group, scores) for group in groups]


def _without_weak_members(groups: Sequence[Group], scores: Scores) -> list[Group]:
    """Take the weakest column out of each group, for as long as the luckiest of all columns would add as much."""
    settled = []
    while True:
        settled += [group for group in groups if len(group) == 2]
        if not (groups := [group for group in groups if len(group) > 2]):
            return settled
        parts = [part for group in groups for part in (group, *(group - {column} for column in group))]
        gain = dict(zip(parts, _fair_gains(parts, scores), strict=True))
        smaller = []
        for group in groups:
            rest = max((group - {column} for column in group), key=gain.__getitem__)
            if gain[group] - gain[rest] > math.log(scores.n_columns):
                settled.append(group)
            else:
                smaller.append(rest)
        groups = smaller


def beyond_chance(groups: Sequence[Group], scores: Scores) -> list[Group]:
    """The groups of several columns, without the members and the groups that are weak for the number tried."""
    if not (groups := _without_weak_members(groups, scores)):
        return []
    gains = np.minimum(gains_of(groups, scores), _fair_gains(groups, scores))
    least = np.maximum(scores.log_tries, _LEAST_GAIN)
    return [group for group, gain in zip(groups, gains, strict=True) if gain > least[len(group)]]
