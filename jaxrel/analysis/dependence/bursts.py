"""Whether a series lacks singletons because its states come in bursts, and not because they were filtered out."""

from typing import NamedTuple

import numpy as np

from jaxrel.analysis.dependence.blocks import table_between
from jaxrel.records.dependence import Series

_RARE = 100  # the highest count of a state whose bursts are looked at: four times the highest filter that is looked for
_IN_BURSTS = 3 / 4  # of the rarest observations. A text, whose singletons are plenty, has about half
_FAR_TOO_FEW = 1 / 4  # of the expected number. A filter leaves next to none
_FEWEST_EXPECTED = 4  # so many are all missing in under 2% of honest series


class Bursts(NamedTuple):
    """The runs of sightings of each rare state that follow each other within a block length."""

    size: np.ndarray
    state: np.ndarray


def bursts_of(series: Series) -> Bursts:
    """The bursts of the rare states of a series."""
    codes = series.codes
    (counts,) = table_between(codes, np.array([0, len(codes)]))
    places = np.flatnonzero((counts <= _RARE)[codes])
    places = places[np.argsort(codes[places], kind="stable")]
    state = codes[places].astype(np.intp)
    starts = np.flatnonzero((np.diff(state, prepend=-1) > 0) | (np.diff(places, prepend=0) >= series.block_length))
    return Bursts(np.diff(starts, append=len(places)), state[starts])


def _rarest_have_company(bursts: Bursts) -> bool:
    """Whether most sightings of the rarest repeated states have another close by."""
    count = np.bincount(bursts.state, bursts.size)[bursts.state]
    if not np.any(count > 1):
        return False
    sizes = bursts.size[count == count[count > 1].min()]
    return bool(sizes[sizes > 1].sum() >= _IN_BURSTS * sizes.sum())


def _lacks_short_bursts(bursts: Bursts) -> bool:
    """Whether the states that came only once have far fewer short bursts than those that came back."""
    is_only = np.bincount(bursts.state)[bursts.state] == 1
    only, others = (np.bincount(bursts.size[chosen], minlength=_RARE + 1).cumsum() for chosen in (is_only, ~is_only))
    expected = only[-1] * others / max(others[-1], 1)
    return bool(np.any((expected >= _FEWEST_EXPECTED) & (only < _FAR_TOO_FEW * expected)))


def explain_few_singletons(bursts: Bursts) -> bool:
    """Whether these bursts are too long to leave low counts, as when each state is held for some least time."""
    return _rarest_have_company(bursts) and not _lacks_short_bursts(bursts)
