"""Moment matching, against Boltzmann learning whose rate and length were tuned for the retina."""

from functools import partial

import jaxrel as jr
from bench.job import Ways, job


@job("`fit_ising`, chains; retina", "40 cells", "100 cells")
def moment_matching(size: str) -> Ways:
    from bench.boltzmann import boltzmann_learning
    from bench.maximum_entropy import SETTINGS, cells

    n_cells = int(size.split()[0])
    rows = cells(slice(n_cells))
    return partial(jr.fit_ising, rows), {
        "Numba": partial(boltzmann_learning, rows, **SETTINGS[n_cells][boltzmann_learning])
    }
