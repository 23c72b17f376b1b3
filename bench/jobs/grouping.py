"""Groups of variables."""

from functools import partial

import jaxrel as jr
from bench import baselines, plain
from bench.job import Ways, job
from tests.oracles.grouping import sectors


@job("`group_variables`, exact, first 1,000 rows of the Big Five", "13 columns", "20 columns")
def exact(size: str) -> Ways:
    data = jr.datasets.big_five().to_numpy()[:1000, : int(size.split()[0])]
    return lambda: jr.group_variables(data).log_evidence, {
        "Numba": partial(baselines.best_grouping, data, with_chances=True),
        "Numba, without the chances": partial(baselines.best_grouping, data, with_chances=False),
    }


@job("`group_variables`, annealed, 50 columns", 1000, "Big Five")
@job("`group_variables`, annealed, 50 columns; rows", 1000, 2 * 10**5)
def annealed(size: int | str) -> Ways:
    data = jr.datasets.big_five().to_numpy() if isinstance(size, str) else sectors([5] * 10, 2, size, 0.7)[0]
    return lambda: jr.group_variables(data).log_evidence, {"NumPy": partial(plain.merged_groups, data)}
