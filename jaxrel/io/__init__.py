"""Files to tallies, and results to files. What a reader assumed or skipped is logged to `jaxrel.io` at level INFO."""

from jaxrel.io.count_tables import read_count_table
from jaxrel.io.counts import read_counts
from jaxrel.io.observations import read_observations
from jaxrel.io.output import write_csv
from jaxrel.io.words import count_words, read_words

__all__ = ["count_words", "read_count_table", "read_counts", "read_observations", "read_words", "write_csv"]
