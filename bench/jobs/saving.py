"""Results to a file and back."""

import pickle

import numpy as np

import jaxrel as jr
from bench.job import Ways, job, scratch


@job("`save` and `load`; labels", 100, 10**6, tolerance=0)
def save_and_load(size: int) -> Ways:
    tally = jr.Tally(np.array([f"word {i}" for i in range(size)], object), np.arange(size))
    path = scratch() / "tally"

    def ours() -> np.ndarray:
        jr.save(tally, path)
        return jr.load(path).counts

    def pickled() -> np.ndarray:
        path.write_bytes(pickle.dumps(tally))
        return pickle.loads(path.read_bytes()).counts

    return ours, {"pickle": pickled}
