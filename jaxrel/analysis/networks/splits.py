"""Holding out part of a recording, and comparing fits on it."""

import numpy as np

from jaxrel.analysis.inputs.options import real_number
from jaxrel.analysis.networks.recording import Recording

_ENOUGH_TRIALS = 25  # from here whole trials are held out, of which the default share is then five
_N_BLOCKS = 100  # stretches of time, which stand in for them otherwise


def split_steps(recording: Recording, share: float, run: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """The block of each row, and which blocks are held out. They are spread evenly, in case the recording drifts.

    Stretches of time are held out `run` in a row.
    """
    if not 0 < real_number("held_out", share) < 1:
        raise ValueError(f"held_out must be a share between 0 and 1, not {share}")
    lengths = recording.spins.lengths
    if len(lengths) >= _ENOUGH_TRIALS or recording.field_window:
        block = np.repeat(np.arange(len(lengths)), lengths)
        run = 1
    else:
        block = np.arange(lengths.sum()) * _N_BLOCKS // lengths.sum()
    blocks = np.unique(block[recording.moves])
    n_held = max(2, round(share * len(blocks)))
    if n_held >= len(blocks):
        what = "trials, as the fields vary" if recording.field_window else "steps"
        raise ValueError(f"there are too few {what}: {len(blocks)} cannot give {n_held} to hold out and more to fit")
    number = np.arange(n_held)
    middle = np.minimum(number - number % run + run / 2, n_held)  # of each one's run
    return block, blocks[(middle * len(blocks) / n_held).astype(int) + number % run - run // 2]


def held_out_scores(by_block: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From log likelihoods as [fit, block]: each score per step, and the standard error of its gap to the best."""
    scores = by_block.sum(axis=1) / sizes.sum()
    top = np.nanargmax(scores)
    scatter = by_block - by_block[top] - np.outer(scores - scores[top], sizes)
    return scores, np.sqrt(len(sizes)) * scatter.std(axis=1, ddof=1) / sizes.sum()
