"""The choices made for an accelerator, tried on whatever device there is: wide chunks, and items side by side."""

import numpy as np
import pytest

import jaxrel as jr
from jaxrel.runtime import chunks, device

COUNTS = np.random.default_rng(0).multinomial(4000, jr.populations.zipf(1.1, 900), 3)
UNEVEN = np.vstack([COUNTS, COUNTS // 3, np.eye(1, 900) + 10**10 * np.eye(1, 900, 1)])
POPULATIONS = np.stack([jr.populations.zipf(exponent, 5000) for exponent in (1.0, 1.2, 1.5)])
TABLE = np.random.default_rng(0).geometric(0.6, (400, 18)).clip(1, 8)
TRAINS = list(np.random.default_rng(0).uniform(0, 50, (3, 200)))

JOBS = {
    "bootstrap": lambda: jr.bootstrap(COUNTS[0], "partition_entropy", 70).samples,
    "rows": lambda: jr.bootstrap(UNEVEN, "partition_entropy", 9).samples,
    "populations": lambda: jr.simulate(POPULATIONS, 300, "relevance", 9).samples,
    "subsamples state by state": lambda: jr.rarefy(COUNTS[:, :20], "relevance", 1000, 30).samples,
    "shuffles": lambda: jr.mutual_information(TABLE[:, 0], TABLE[:, 1], "plugin", 30).null_mean,
    "permutations": lambda: jr.compare(TABLE[:20], [0, 1] * 10, "relevance", n_permutations=200).p_value,
    "simulate": lambda: jr.simulate(jr.populations.zipf(1.2, 5000), 300, "relevance", 70).samples,
    "rarefy": lambda: jr.rarefy(COUNTS, "relevance", 1000, 30).samples,
    "ascent": lambda: jr.maximize_relevance(40, 1.0, method="ascent", n_chains=5).chains.objective,
    "selection": lambda: jr.select_variables(TABLE, 4, 3).subsets,
    "multiscale": lambda: jr.multiscale_relevance(TRAINS, n_null=2).z_score,
}


@pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)
def test_an_accelerators_layout_changes_no_result(job):
    expected = job()
    with device.emulating(device.Accelerator("gpu", 2**28)):
        np.testing.assert_allclose(job(), expected, rtol=1e-10)


def test_chunks_follow_the_accelerators_memory():
    with device.emulating(device.Accelerator("gpu", 80 * 2**30)):
        assert chunks.chunk_size(2**20, 10**6) == 2**13  # an eighth of the memory holds 10,240
        assert chunks.chunk_size(2**20, 1001) == 1024
        assert chunks.chunk_size(2**20, 20) == 20
