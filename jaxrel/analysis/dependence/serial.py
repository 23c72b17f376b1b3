"""The test for serial dependence."""

from jaxrel.analysis.counting.tallies import count
from jaxrel.analysis.dependence.order import order_of
from jaxrel.analysis.inputs.observations import Missing, Observations
from jaxrel.records.dependence import SerialDependence


def serial_dependence(samples: Observations, *, missing: Missing = "raise") -> SerialDependence:
    """Whether observations in this order are "independent", merely "sorted", or "dependent", and over what distance.

    It returns a `SerialDependence`. The commands apply this test to the rows of a file. Arguments are as in `count`.

    >>> serial_dependence(list("aaaaaaaabbbbbbbbccccccccdddddddd"))
    SerialDependence(order='sorted', block_length=1)
    """
    tally = count(samples, block_length=1, missing=missing)
    assert tally.series is not None
    order, scan = order_of(tally.series.codes, tally.states, tally.counts, is_series=False)
    repeats, surprise = scan.effect
    return SerialDependence(order, scan.block_length, scan.lag, repeats, surprise, scan.score)
