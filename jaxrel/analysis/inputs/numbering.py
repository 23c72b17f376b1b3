"""Numbering labels from 0, in the order in which they first come. No Python code runs for each label."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from itertools import count
from typing import Generic, TypeVar

import numpy as np

Label = TypeVar("Label", bound=Hashable)


class Numbering(Generic[Label]):
    """Numbers that stay the same from one batch of labels to the next."""

    def __init__(self) -> None:
        self.number: dict[Label, int] = defaultdict(count().__next__)

    def codes(self, labels: Iterable[Label]) -> np.ndarray:
        """The number of each label. One that is new gets the next."""
        return np.fromiter(map(self.number.__getitem__, labels), np.intp)


def coded(labels: Iterable[Label]) -> tuple[np.ndarray, list[Label]]:
    """`labels` as `distinct[codes]`: the codes, and the distinct labels."""
    numbering: Numbering[Label] = Numbering()
    return numbering.codes(labels), list(numbering.number)
