"""The test for serial dependence."""

from typing import Any

from jaxrel.analysis.counting.tallies import count
from jaxrel.analysis.dependence.order import order_of
from jaxrel.analysis.inputs.observations import Missing
from jaxrel.records.dependence import SerialDependence


def serial_dependence(samples: Any, *, missing: Missing = "raise") -> SerialDependence:
    """Whether observations in this order are "independent", merely "sorted", or "dependent", and over what distance.

    This is the test that the commands apply to the rows of a file. The arguments are those of `count`.

    >>> serial_dependence(list("aaaaaaaabbbbbbbbccccccccdddddddd"))
    SerialDependence(order='sorted', block_length=1)
    """
    tally = count(samples, block_length=1, missing=missing)
    assert tally.series is not None
    order, scan = order_of(tally.series.codes, tally.states, tally.counts, is_series=False)
    return SerialDependence(order, scan.block_length, scan.lag, *scan.effect, scan.score)  # type: ignore[call-arg]
