"""Files to tallies, and results to files. What a reader assumed or skipped is logged to `jaxrel.io` at level INFO."""

from jaxrel.io.alignments import read_alignment
from jaxrel.io.columns import as_numbers, read_columns
from jaxrel.io.count_tables import read_count_table
from jaxrel.io.counts import read_counts
from jaxrel.io.observations import read_observations
from jaxrel.io.spikes import read_spikes
from jaxrel.io.spins import read_spins
from jaxrel.io.table.reader import Layout
from jaxrel.io.words import count_words, read_words
from jaxrel.io.write import write_csv

__all__ = [
    "Layout",
    "as_numbers",
    "count_words",
    "read_alignment",
    "read_columns",
    "read_count_table",
    "read_counts",
    "read_observations",
    "read_spikes",
    "read_spins",
    "read_words",
    "write_csv",
]
