"""The test for serial dependence."""

from jaxrel.analysis.counting.tallies import counted_in_order
from jaxrel.analysis.dependence.order import order_of
from jaxrel.analysis.inputs.observations import Missing, Observations
from jaxrel.records.dependence import SerialDependence


def serial_dependence(samples: Observations, *, missing: Missing = "raise") -> SerialDependence:
    """Whether observations in this order are "independent", merely "sorted", or "dependent", and over what distance.

    It returns a `SerialDependence`. It is the test that a tally gets by default. Arguments are as in `count`.

    >>> serial_dependence(list("aaaaaaaabbbbbbbbccccccccdddddddd"))
    SerialDependence(order='sorted', block_length=1)
    """
    tally, piece, _ = counted_in_order(samples, "detect", missing)
    if piece is None or not len(tally):
        raise ValueError("there are no observations to test")
    order, scan = order_of(piece.codes(), tally.states, tally.counts, is_series=False)
    repeats, surprise = scan.effect
    return SerialDependence(order, scan.block_length, scan.lag, repeats, surprise, scan.score)
