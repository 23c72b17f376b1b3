"""What `group_variables` finds in independent columns and in planted sectors: `python -m bench.grouping [TABLES]`."""

import sys

import numpy as np

import jaxrel as jr
from tests.oracles.grouping import sectors

_INDEPENDENT = (  # columns, letters, rows, and whether the letters' frequencies differ
    (4, 2, 30, False),
    (6, 2, 500, False),
    (8, 2, 500, True),
    (6, 3, 60, False),
    (6, 21, 500, False),
    (10, 5, 60, False),
    (12, 2, 50, False),
    (12, 2, 50, True),
    (12, 2, 500, False),
    (40, 2, 500, False),
)


def independent(n_columns: int, n_letters: int, n_rows: int, seed: int, is_skewed: bool = False) -> np.ndarray:
    rng = np.random.default_rng(seed)
    frequencies = rng.dirichlet(np.ones(n_letters), n_columns) if is_skewed else [None] * n_columns
    return np.column_stack([rng.choice(n_letters, n_rows, p=p) for p in frequencies])


def mistakes(table: np.ndarray, size: int, guarded: bool) -> tuple[int, int]:
    """Of the group with most of the first `size` columns: how many others it holds, and how many of those it lacks."""
    labels = jr.group_variables(table, guarded=guarded).labels
    is_member = labels == np.bincount(labels[:size]).argmax()
    return is_member[size:].sum(), size - is_member[:size].sum()


def main() -> None:
    seeds = range(int(sys.argv[1]) if len(sys.argv) > 1 else 100)
    print(f"Of {len(seeds)} tables:\n| Columns | Letters | Rows | Frequencies | A firm group | Any group | Unguarded |")
    for n, n_letters, n_rows, is_skewed in _INDEPENDENT:
        tables = [independent(n, n_letters, n_rows, seed, is_skewed) for seed in seeds]
        results = [jr.group_variables(x) for x in tables]
        n_firm = sum(bool(result.firm_groups) for result in results)
        n_any = sum(result.n_groups < n for result in results)
        n_plain = sum(jr.group_variables(x, guarded=False).n_groups < n for x in tables)
        kind = "unequal" if is_skewed else "equal"
        print(f"| {n} | {n_letters} | {n_rows} | {kind} | {n_firm} | {n_any} | {n_plain} |", flush=True)
    print("| Sector | Rows | Rows copied | Strangers joined | Members lost | The same, unguarded |")
    for size, n_rows, fidelity in (3, 100, 0.7), (3, 500, 0.5), (5, 100, 0.6), (5, 500, 0.5):
        tables = [sectors([size] + [1] * 9, 2, n_rows, fidelity, seed)[0] for seed in seeds]
        guarded, plain = (np.mean([mistakes(x, size, guard) for x in tables], axis=0) for guard in (True, False))
        errors = f"{guarded[0]:.2f} | {guarded[1]:.2f} | {plain[0]:.2f}, {plain[1]:.2f}"
        print(f"| {size} | {n_rows} | {fidelity:.0%} | {errors} |", flush=True)
    copied = [np.repeat(independent(12, 2, 100, seed), 5, axis=0) for seed in seeds]
    print("Each of 100 rows five times, tables with a group:", sum(jr.group_variables(x).n_groups < 12 for x in copied))
    tables = [sectors([4, 4, 3, 1], 2, 500, 0.4, seed)[0] for seed in seeds]
    pairs = [[jr.group_variables(x, method, guarded=False) for method in ("exact", "anneal")] for x in tables]
    print("Annealing found the best:", sum(np.array_equal(one.labels, other.labels) for one, other in pairs))
    errors = [np.abs(one.together - other.together).max() for one, other in pairs]
    print(f"Worst error of its `together`: median {np.median(errors):.2f}, largest {max(errors):.2f}")


if __name__ == "__main__":
    main()
