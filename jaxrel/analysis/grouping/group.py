"""The partition of a table's columns with the greatest evidence: minimally complex models (de Mulatier & Marsili)."""

import numpy as np

from jaxrel.analysis.grouping.annealing import anneal, labels_of
from jaxrel.analysis.grouping.chance import beyond_chance, gains_of
from jaxrel.analysis.grouping.exact import search_all
from jaxrel.analysis.grouping.scores import Scores
from jaxrel.analysis.inputs.columns import as_columns
from jaxrel.analysis.inputs.observations import Missing
from jaxrel.analysis.inputs.options import Seed, check_size, host_generator, key_of, one_of, whole_number
from jaxrel.analysis.selection.scores import TableData
from jaxrel.records.grouping import VariableGroups

MAX_COLUMNS = 1024
MAX_EXACT_COLUMNS = 24
MAX_CHAINS = 256
_USUAL_EXACT_COLUMNS = 20
_USUAL_EXACT_WORK = 2**33  # subsets x distinct rows
_FEW_COLUMNS = 8  # up to here weak joins are marked, and not undone
_ROWS_PER_PATTERN = 50  # of a pair of columns; with fewer, a dependence that is plain to a test is often not joined


def _without_holes(codes: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """The codes renumbered, as dropped rows may have taken a value with them; and each column's counts."""
    counts = [np.bincount(column) for column in codes]
    renumbered = [
        column if seen.all() else (np.cumsum(seen > 0) - 1).astype(codes.dtype)[column]
        for column, seen in zip(codes, counts, strict=True)
    ]
    return np.stack(renumbered), [seen[seen > 0] for seen in counts]


def _notes(scores: Scores, n_weak: int, *, drops_weak: bool, has_grouped_sites: bool) -> tuple[str, ...]:
    if scores.n_columns == 1:
        return ("fewer than two columns vary, so there is nothing to group",)
    notes = []
    if n_weak:
        weak = f"{n_weak:,} weakly joined column{'s' * (n_weak > 1)}"
        notes.append(
            f"{'left apart' if drops_weak else 'do not report the'} {weak}: among {scores.n_columns:,} columns, chance"
            " alone often gives joins as strong"
        )
    n_patterns = np.median(scores.n_letters) ** 2
    if scores.sample_size < _ROWS_PER_PATTERN * n_patterns:
        notes.append(
            f"{scores.sample_size:,} rows are few for the {n_patterns:,.0f} patterns of a typical pair of columns, so"
            " only strong dependence is joined, and a large group comes out in pieces. Columns that stay apart may"
            " well be dependent: test a pair by its mutual information, or use fewer letters"
        )
    if n_hopeless := np.sum(scores.with_copy <= 2 * scores.alone):
        notes.append(f"{n_hopeless:,} of the columns would not be joined even to an exact copy of themselves")
    if has_grouped_sites:
        notes.append("shared ancestry and runs of gaps also join sites, so a group need not be a functional sector")
    return tuple(notes)


def group_variables(
    data: TableData,
    method: str = "auto",
    *,
    guarded: bool = True,
    n_chains: int = 4,
    n_steps: int = 32,
    seed: Seed = 0,
    missing: Missing = "raise",
    progress: bool | None = None,
) -> VariableGroups:
    """Split the columns into the groups that best explain the rows, if different groups are modelled as independent.

    A column's alphabet is the values that it takes. Rows count as independent, so near-duplicate sequences join
    columns by themselves: see `filter_alignment`.

    Args:
        data: An alignment, or a table of discrete columns: a 2-D array, a DataFrame or a list of rows.
        method: "exact" weighs every partition, and "anneal" searches among them. "auto" is exact up to 20 columns, or
            a few less if over 8,192 rows differ.
        guarded: Whether to refuse what the evidence finds among independent columns too: a group with too many
            patterns to show anything and, past 8 columns, a join that is weak for the number tried. A weak join
            that is kept is marked in `is_weak`.
        n_chains: Of the annealing.
        n_steps: Of each chain. A step scores every move, and can change every group.
        seed: Of the annealing.
        missing: What to do with a missing value: "raise", "drop" its row, or count it as a "state".
        progress: Whether to show a bar; by default in a terminal or a notebook.

    >>> group_variables(["AAA", "AAB", "BBA", "BBB"] * 50).groups
    [[0, 1], [2]]
    """
    one_of("method", method, ("auto", "exact", "anneal"))
    n_chains = whole_number("n_chains", n_chains, 1)
    n_steps = whole_number("n_steps", n_steps, 1)
    generator = host_generator(key_of(seed))
    columns = as_columns(data, missing)
    n_columns, sample_size = columns.codes.shape
    codes, counts = _without_holes(columns.codes)
    # A constant column changes the evidence of no group, so it stays alone. One is kept if there is nothing else.
    varying = [column for column in range(n_columns) if len(counts[column]) > 1] or [0]
    n = len(varying)
    check_size(n, "columns", limit=MAX_COLUMNS, n_bytes=1000 * n**2, remedy="Pass fewer")
    check_size(n_chains, "chains", limit=MAX_CHAINS, n_bytes=100 * n_chains * n**2, remedy="Lower n_chains")
    if method == "exact" and n > MAX_EXACT_COLUMNS:
        raise ValueError(f"the exact search takes up to {MAX_EXACT_COLUMNS} columns, not {n:,}; pass method='anneal'")

    scores = Scores(codes[varying], [counts[column] for column in varying], guarded)
    is_small = n <= _USUAL_EXACT_COLUMNS and 2**n * len(scores.table.weights) <= _USUAL_EXACT_WORK
    is_exact = method == "exact" or (method == "auto" and is_small)
    if is_exact:
        found, chances = search_all(scores.of_all(progress))
    else:
        found, chances = anneal(scores, n_chains, n_steps, generator, progress)

    several = [group for group in found if len(group) > 1]
    firm = beyond_chance(several, scores)
    weak = [varying[member] for member in frozenset().union(*several).difference(*firm)]
    drops_weak = guarded and n > _FEW_COLUMNS
    joined = firm if drops_weak else several
    kept = {
        frozenset(varying[member] for member in group): gain
        for group, gain in zip(joined, gains_of(joined, scores), strict=True)
    }
    has_grouped_sites = bool(kept) and columns.gap_share is not None
    lone = set(range(n_columns)).difference(*kept)
    groups = sorted([*kept, *(frozenset([column]) for column in lone)], key=min)
    together = np.zeros((n_columns, n_columns))
    together[np.ix_(varying, varying)] = chances.clip(0, 1)
    np.fill_diagonal(together, 1)
    return VariableGroups(
        labels=labels_of(groups),
        log_evidence=float(scores.alone.sum() + sum(kept.values())),
        is_exact=is_exact,
        together=together,
        gains=np.array([kept.get(group, 0.0) for group in groups]),
        is_weak=np.isin(np.arange(n_columns), [] if drops_weak else weak),
        names=columns.names,
        sample_size=sample_size,
        notes=_notes(scores, len(weak), drops_weak=drops_weak, has_grouped_sites=has_grouped_sites),
    )
