"""What `group_variables` finds in independent columns and in planted sectors: `python -m bench.grouping [TABLES]`."""

import sys

import numpy as np

import jaxrel as jr
from tests.oracles.grouping import sectors


def independent(n_columns: int, n_letters: int, n_rows: int, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).integers(0, n_letters, (n_rows, n_columns))


def main() -> None:
    seeds = range(int(sys.argv[1]) if len(sys.argv) > 1 else 20)
    print(f"| Columns | Letters | Rows | Tables of {len(seeds)} with a group | Unguarded |\n|--:|--:|--:|--:|--:|")
    for n, n_letters, n_rows in (6, 2, 500), (12, 2, 500), (12, 2, 50), (6, 21, 500), (40, 2, 500):
        tables = [independent(n, n_letters, n_rows, seed) for seed in seeds]
        counts = [sum(jr.group_variables(x, guarded=guard).n_groups < n for x in tables) for guard in (True, False)]
        print(f"| {n} | {n_letters} | {n_rows} | {counts[0]} | {counts[1]} |", flush=True)
    copied = [np.repeat(independent(12, 2, 100, seed), 5, axis=0) for seed in seeds]
    print("Each of 100 rows five times, tables with a group:", sum(jr.group_variables(x).n_groups < 12 for x in copied))
    tables = [sectors([4, 4, 3, 1], 2, 500, 0.4, seed)[0] for seed in seeds]
    pairs = [[jr.group_variables(x, method, guarded=False) for method in ("exact", "anneal")] for x in tables]
    print("Annealing found the best:", sum(np.array_equal(one.labels, other.labels) for one, other in pairs))
    errors = [np.abs(one.together - other.together).max() for one, other in pairs]
    print(f"Worst error of its `together`: median {np.median(errors):.2f}, largest {max(errors):.2f}")


if __name__ == "__main__":
    main()
