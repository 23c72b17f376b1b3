"""The checked options of a kinetic fit."""

from typing import NamedTuple

from jaxrel.analysis.inputs.options import check_size, one_of, whole_number
from jaxrel.analysis.networks.likelihood import MAX_EXACT_HIDDEN
from jaxrel.analysis.networks.recording import Recording

METHODS = "auto", "exact", "stochastic", "belief_propagation", "mean_field", "tap"
_UNCOUPLED = "belief_propagation", "tap"
MAX_HIDDEN = 256
MAX_HIDDEN_VALUES = 2**27
MAX_ITERATIONS = 2000
_FEW_HIDDEN = 6  # up to here the exact method, whose cost grows as 4^H, is the default
_FIRST_STARTS = 2  # one of each kind
_MOST_STARTS = 8  # of the exact method. The others take many times as long for each, and stop at the first


class Plan(NamedTuple):
    """Checked options of one fit."""

    n_hidden: int
    method: str
    coupled: bool
    n_starts: tuple[int, ...]
    """How many starts there are at first, and how many in all if those disagree."""
    max_iterations: int

    def values_per_row(self, recording: Recording) -> int:
        """How many numbers about the hidden units a start keeps for each time."""
        if self.method == "exact":
            return 2**self.n_hidden if self.n_hidden else 0
        return self.n_hidden * (recording.n_units if self.method == "belief_propagation" else 1)


def make_plan(
    recording: Recording,
    n_hidden: int,
    *,
    method: str,
    coupled: bool | None,
    n_starts: int | None,
    max_iterations: int,
    most_starts: int = _MOST_STARTS,
) -> Plan:
    """Check the options, choose the method, and refuse a fit that is too large."""
    n_hidden = whole_number("n_hidden", n_hidden, 0)
    n_rows = len(recording.moves)
    if n_hidden > MAX_HIDDEN:
        raise ValueError(f"n_hidden is {n_hidden:,}; the limit is {MAX_HIDDEN}")
    if one_of("method", method, METHODS) in _UNCOUPLED and coupled:
        raise ValueError(
            f"method {method!r} is unsound with couplings among hidden units; leave them out, or use 'exact'"
        )
    if method == "auto" or not n_hidden:
        few = n_hidden <= _FEW_HIDDEN and n_rows * 2**n_hidden <= MAX_HIDDEN_VALUES
        method = "exact" if few or not n_hidden else "stochastic"
    if method == "exact" and n_hidden > MAX_EXACT_HIDDEN:
        raise ValueError(
            f"method 'exact' takes up to {MAX_EXACT_HIDDEN} hidden units, not {n_hidden}; use 'stochastic'"
        )
    starts = (_FIRST_STARTS, most_starts) if method == "exact" else (_FIRST_STARTS,)
    plan = Plan(
        n_hidden=n_hidden,
        method=method,
        coupled=method not in _UNCOUPLED if coupled is None else bool(coupled),
        n_starts=starts if n_starts is None else (whole_number("n_starts", n_starts, 1),),
        max_iterations=whole_number("max_iterations", max_iterations, 1),
    )
    size = n_rows * plan.values_per_row(recording)
    remedy = "Use fewer times or hidden units" + ", or method 'stochastic'" * (size > n_rows * n_hidden)
    check_size(size, "hidden values", limit=MAX_HIDDEN_VALUES, n_bytes=64 * size, remedy=remedy)
    return plan
