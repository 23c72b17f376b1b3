"""Whether a selection reflects more than each column's own frequencies.

The table and each of its shuffles get the same two runs, and the same score. If the columns are independent, the table
is just one more shuffle, so its rank among them is uniform whatever the search does.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from jaxrel.analysis.inputs.options import nats_per_unit
from jaxrel.analysis.selection.scores import device_tables, scores_of, scores_on
from jaxrel.analysis.selection.search import RUNS, SHUFFLE, Search, is_enumerated, reference_tables
from jaxrel.records.selection import Selection
from jaxrel.runtime.chunks import map_rows

RUNS_PER_TABLE = 2  # the fewest whose agreement can be measured
_FEWEST_TABLES = 25  # so that the p-value can fall below 0.05
_MOST_TABLES = 100
_BYTES_PER_CELL = 4  # while a shuffle is built


def _default_shuffles(search: Search, n_runs: int) -> int:
    """So many that their cost follows the selection's: one for each run, or for two where there are no restarts."""
    n_tables = n_runs // 2 if is_enumerated(len(search.columns.names), search.n) else n_runs
    return min(max(n_tables, _FEWEST_TABLES), _MOST_TABLES) - 1


def _runs_on(numbers: np.ndarray, search: Search) -> tuple[np.ndarray, np.ndarray]:
    """Where the runs on each table end, and their H[s] there. Table 0 is the user's, and the others are shuffles."""
    codes = search.columns.codes
    generators = [partial(search.generator, SHUFFLE, i - 1) if i else search.generator for i in numbers.tolist()]
    tables = device_tables(
        generator().permuted(codes, axis=1) if i else codes for i, generator in zip(numbers, generators, strict=True)
    )
    starts = (generator(RUNS, i).permutation(len(codes)) for generator in generators for i in range(RUNS_PER_TABLE))
    which = np.arange(len(tables)).repeat(RUNS_PER_TABLE)
    subsets = search.climbs(tables, which, starts, progress=False).subsets
    resolution, _ = scores_on(tables, which, subsets, prior=None)
    return subsets.reshape(len(tables), RUNS_PER_TABLE, -1), resolution.reshape(len(tables), RUNS_PER_TABLE)


def with_verdict(selection: Selection, search: Search, n_shuffles: int | None, progress: bool | None) -> Selection:
    """`selection`, with the runs on `n_shuffles` shuffles and the dependence that each found."""
    codes = search.columns.codes
    n_shuffles = _default_shuffles(search, len(selection.subsets)) if n_shuffles is None else n_shuffles
    references = search.references or reference_tables(codes, search.generator)
    subsets, resolution = map_rows(
        partial(_runs_on, search=search),
        rows=np.arange(n_shuffles + 1),
        item_bytes=RUNS_PER_TABLE * search.run_bytes(references[0]) + _BYTES_PER_CELL * codes.nbytes,
        label="shuffles",
        progress=progress,
        on_a_cpu=1,
    )
    # Runs end on different columns, so each is set against its own columns, on shuffles that none was chosen from.
    masks = np.vstack([np.isin(range(len(codes)), selection.best), *subsets])
    unit = nats_per_unit(selection.base, np.array(selection.sample_size)).item()
    if_shuffled = np.mean([scores_of(table, masks, prior=None)[0] for table in references], axis=0) / unit
    dependence = if_shuffled[1:].reshape(resolution.shape) - resolution / unit
    return replace(
        selection,
        dependence=if_shuffled[0] - selection.resolution,
        run_dependence=dependence[0],
        null_dependence=dependence[1:],
        null_subsets=subsets[1:],
    )
