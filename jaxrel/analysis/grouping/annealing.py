"""The search among too many partitions to list: merge, anneal, and keep the best. A step scores all moves at once."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from jaxrel.analysis.grouping.scores import Scores
from jaxrel.runtime.progress import progress_bar

Group = frozenset[int]
Groups = tuple[Group, ...]

_EMPTY: Group = frozenset()
_MOST_REMEMBERED = 2**19  # scores
_ROUNDING = 1e-6  # of the evidence per row; a smaller gain is none


class _Moves(NamedTuple):
    """What each change of one partition would gain."""

    home: np.ndarray
    """The group of each column."""
    gain: np.ndarray
    """`(columns, groups + 1)`: of moving a column to each group, or last to a new one."""
    merges: list[tuple[float, int, int]]
    """The gain and the two groups, of the merges that gain."""


class _Search:
    def __init__(self, scores: Scores) -> None:
        self.scores = scores
        self.singles = tuple(frozenset([column]) for column in range(scores.n_columns))
        self.least_gain = _ROUNDING * math.sqrt(scores.sample_size)
        self.known: dict[Group, float] = {}
        self.last: dict[Groups, _Moves] = {}

    def score(self, groups: Sequence[Group]) -> np.ndarray:
        """Those that are not remembered go to the device in one batch."""
        if len(self.known) > _MOST_REMEMBERED or not self.known:
            self.known = {_EMPTY: 0.0} | dict(zip(self.singles, self.scores.alone.tolist(), strict=True))
        if new := [group for group in dict.fromkeys(groups) if group not in self.known]:
            self.known.update(zip(new, self.scores.of(new).tolist(), strict=True))
        return np.array([self.known[group] for group in groups])

    def merged(self) -> Groups:
        """From single columns, merge all pairs of groups that are each other's best partner, until none gains."""
        groups = self.singles
        while True:
            one, other = np.triu_indices(len(groups), 1)
            own = self.score(groups)
            gain = np.full((len(groups), len(groups)), self.least_gain)
            joint = self.score([first | second for first, second in combinations(groups, 2)])
            gain[one, other] = gain[other, one] = joint - own[one] - own[other]
            partner = gain.argmax(axis=1)
            pairs = [(i, j) for i, j in enumerate(partner) if i < j and partner[j] == i]
            if not pairs:
                return groups
            groups = _changed(groups, [(i, j, groups[i]) for i, j in pairs])

    def moves(self, partitions: Sequence[Groups]) -> list[_Moves]:
        """The moves of each partition."""
        new = [groups for groups in dict.fromkeys(partitions) if groups not in self.last]
        pairs = [list(combinations([i for i, group in enumerate(groups) if len(group) > 1], 2)) for groups in new]
        distinct = list(dict.fromkeys(group for groups in new for group in (*groups, _EMPTY)))
        toggles = [group ^ single for group in distinct for single in (_EMPTY, *self.singles)]
        unions = [groups[i] | groups[j] for groups, some in zip(new, pairs, strict=True) for i, j in some]
        toggled, joint = np.split(self.score(toggles + unions), [len(toggles)])
        rows = dict(zip(distinct, toggled.reshape(-1, len(self.singles) + 1), strict=True))
        joints = iter(joint)
        for groups, some in zip(new, pairs, strict=True):
            table = np.array([rows[group] for group in (*groups, _EMPTY)]).T
            own, change = table[0], table[1:] - table[0]
            home = labels_of(groups)
            columns = np.arange(len(home))
            gain = change + change[columns, home, None]
            gain[columns, home] = 0
            gain[np.bincount(home)[home] == 1, -1] = -np.inf  # that would be staying, counted twice
            merges = [(next(joints) - own[i] - own[j], i, j) for i, j in some]
            self.last[groups] = _Moves(home, gain, [merge for merge in merges if merge[0] > self.least_gain])
        self.last = {groups: self.last[groups] for groups in partitions}
        return [self.last[groups] for groups in partitions]

    def step(self, groups: Groups, moves: _Moves, temperature: float, generator: np.random.Generator) -> Groups:
        """Each column draws a group by its gain. Of the moves that touch a group, only one is made."""
        drawn = moves.gain + temperature * generator.gumbel(size=moves.gain.shape)
        drawn[np.arange(len(drawn)), moves.home] += self.least_gain
        target = drawn.argmax(axis=1)
        wishes = [(gain, i, j, groups[i]) for gain, i, j in moves.merges]
        for column in np.flatnonzero(target != moves.home):
            rank = generator.random() if temperature else moves.gain[column, target[column]]
            wishes.append((rank, moves.home[column], target[column], self.singles[column]))
        wishes.sort(key=lambda wish: -wish[0])
        return _changed(groups, [wish[1:] for wish in wishes]) if wishes else groups

    def settled(self, partitions: list[Groups], generator: np.random.Generator) -> list[Groups]:
        """Take each partition uphill until no move gains."""
        step = partial(self.step, temperature=0, generator=generator)
        while (better := list(map(step, partitions, self.moves(partitions)))) != partitions:
            partitions = better
        return partitions


def _changed(groups: Groups, wishes: list[tuple[int, int, Group]]) -> Groups:
    """Move columns from a source to a target, unless an earlier wish has touched either. The last target is new."""
    changed = list(groups)
    touched: set[int] = set()
    for source, target, columns in wishes:
        if source not in touched and target not in touched:
            touched.add(source)
            changed[source] -= columns
            if target == len(groups):
                changed.append(columns)
            else:
                touched.add(target)
                changed[target] |= columns
    return tuple(sorted(filter(None, changed), key=min))


def labels_of(groups: Sequence[Group]) -> np.ndarray:
    """The number of each column's group."""
    labels = np.zeros(sum(map(len, groups)), int)
    for label, group in enumerate(groups):
        labels[list(group)] = label
    return labels


def anneal(
    scores: Scores, n_chains: int, n_steps: int, generator: np.random.Generator, progress: bool | None
) -> tuple[list[Group], np.ndarray]:
    """The best groups that were found, and how often the chains at temperature 1 would put each pair in one group."""
    search = _Search(scores)
    (start,) = search.settled([search.merged()], generator)
    n_cold = -(-n_steps // 4)
    # Another sample of this size would change a difference of log evidences by about the square root of that size.
    cooling = np.geomspace(max(math.sqrt(scores.sample_size) / 2, 1), 1, n_steps - n_cold)
    chains = [start] * n_chains
    together = np.zeros((scores.n_columns, scores.n_columns))
    with progress_bar(n_steps, "steps", progress) as advance:
        for number, temperature in enumerate([*cooling, *np.ones(n_cold)]):
            moves = search.moves(chains)
            if number >= len(cooling):
                together += sum(softmax(one.gain, axis=1)[:, one.home] for one in moves)
            chains = [search.step(*chain, temperature, generator) for chain in zip(chains, moves, strict=True)]
            advance(1)
    finalists = [start, *search.settled(chains, generator)]
    best = max(finalists, key=lambda groups: search.score(groups).sum())
    return list(best), (together + together.T) / (2 * n_cold * n_chains)
