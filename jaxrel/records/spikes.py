"""Spike trains."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from jaxrel.records.display import Tabular, describe, draw

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class Spikes(Tabular):
    """The spike times of some units, in seconds."""

    plotted_by = "raster"

    units: np.ndarray
    """Their names."""
    trains: tuple[np.ndarray, ...]
    trials: tuple[np.ndarray, ...] | None = None
    """The trial of each spike, numbered from 0, if the recording has trials."""

    def __repr__(self) -> str:
        return f"Spikes({len(self.units):,} units, {sum(map(len, self.trains)):,} spikes)"

    def to_frame(self) -> "pd.DataFrame":
        """One row per spike."""
        import pandas as pd

        units = np.repeat(self.units, list(map(len, self.trains)))
        trials = {} if self.trials is None else {"trial": np.concatenate(self.trials)}
        return pd.DataFrame({"unit": units, "time": np.concatenate(self.trains), **trials})


class SpikeWords(NamedTuple):
    """Temporal words, ready for `count(words, trials=trials)`."""

    words: np.ndarray
    """A row per word: its first bin's units, then its second's, and so on."""
    trials: np.ndarray
    """The trial of each word, numbered from 0."""

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the words on `ax`, or on a new figure."""
        return draw("spike_words", self, ax)

    def __repr__(self) -> str:
        n_words, width = self.words.shape
        return describe(self, n_words=n_words, width=width, n_trials=len(np.unique(self.trials)))
