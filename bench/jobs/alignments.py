"""Alignments: reading, weighing, selecting columns and coupling them."""

from functools import partial

import numpy as np

import jaxrel as jr
from bench import inputs, peers, plain
from bench.job import Ways, job, scratch
from jaxrel.analysis.inputs.alignments import encode
from tests.oracles.couplings import mean_field_scores

_FILES = {"fn3": "fn3.sto", "PF00014": "PF00014_mgap6.fasta.gz", "DHFR": "DHFR.a2m"}


def _alignment(size: int | str, length: int = 60) -> jr.Alignment:
    if isinstance(size, str):
        return jr.read_alignment(jr.datasets.fetch(f"proteins/{_FILES[size]}"))
    return jr.read_alignment(inputs.write_fasta(inputs.family(size, length), scratch() / "family.fasta"))


@job("`read_alignment`; sequences", 100, 5 * 10**4, tolerance=0)
def read_alignment(size: int) -> Ways:
    from pyhmmer.easel import MSAFile

    path = inputs.write_fasta(inputs.family(size, 200), scratch() / "family.fasta")

    def by_pyhmmer() -> np.ndarray:
        with MSAFile(path, "afa") as file:
            return np.frombuffer("".join(file.read().alignment).encode(), np.uint8)

    return lambda: jr.read_alignment(path).letters.ravel(), {"pyhmmer": by_pyhmmer}


@job("`sequence_weights`; sequences", 100, 2 * 10**4, growth=2, tolerance=1e-12)
def sequence_weights(size: int) -> Ways:
    alignment = _alignment(size)
    codes, _ = encode(alignment.letters, None)
    return partial(jr.sequence_weights, alignment), {"NumPy": partial(plain.sequence_weights, codes)}


@job("`filter_alignment`; sequences", 100, 10**4, growth=2, tolerance=0)
def filter_alignment(size: int) -> Ways:
    alignment = _alignment(size)
    return lambda: jr.filter_alignment(alignment, max_identity=0.9).letters, {
        "NumPy": partial(plain.thinned, alignment.letters, 0.9)
    }


@job("`score_subsets`, 500 subsets; rows", 100, 10**5, tolerance=1e-9)
def score_subsets(size: int) -> Ways:
    codes, masks = inputs.family(size), np.random.default_rng(0).random((500, 60)) < 0.15
    return lambda: jr.score_subsets(codes, masks).relevance, {"NumPy": partial(plain.subset_relevances, codes, masks)}


def select_variables(size: int | str) -> Ways:
    alignment = _alignment(size)
    return partial(jr.select_variables, alignment, 10, 20, n_shuffles=0), {
        "NumPy": partial(plain.select_variables, alignment.letters, 10, 20)
    }


job("`select_variables`, n = 10, 20 runs", "fn3", "PF00014")(select_variables)


@job("`select_variables` with its verdict, n = 6, 20 runs; rows", 200, 10**4)
def selection_verdict(size: int) -> Ways:
    codes = inputs.family(size, 40)

    def by_numpy() -> list[np.ndarray]:
        """The same number of runs on as many shuffles, without their scoring."""
        rng = np.random.default_rng(0)
        shuffled = [plain.select_variables(rng.permuted(codes, axis=0), 6, 2, seed) for seed in range(24)]
        return [plain.select_variables(codes, 6, 20), *shuffled]

    return partial(jr.select_variables, codes, 6, 20), {"NumPy": by_numpy}


@job("`selection_sweep`, n = 3 and 6, 10 runs; rows", 200, 2 * 10**4)
def selection_sweep(size: int) -> Ways:
    codes = inputs.family(size, 40)
    return partial(jr.selection_sweep, codes, (3, 6), 10, "frequency", n_shuffles=0), {
        "NumPy": lambda: [plain.select_variables(codes, n, 10) for n in (3, 6)]
    }


@job("`direct_couplings`, mean field", "PF00014", "DHFR")
@job("`direct_couplings`, mean field, 60 columns; sequences", 100, 2 * 10**4, growth=2)
def mean_field(size: int | str) -> Ways:
    alignment = _alignment(size)
    codes, _ = encode(alignment.letters, None)
    return partial(jr.direct_couplings, alignment), {"NumPy": partial(mean_field_scores, codes)}


@job("`direct_couplings`, pseudolikelihood, 20 columns; sequences", 200, 5000, growth=1.5)
def pseudolikelihood(size: int) -> Ways:
    alignment = _alignment(size, 20)
    codes, _ = encode(alignment.letters, None)
    return partial(jr.direct_couplings, alignment, "pseudolikelihood", l2=4.0), {
        "scikit-learn": partial(peers.potts_regressions, codes, 4.0)
    }
