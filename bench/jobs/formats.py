"""Reading the files of other tools."""

import numpy as np
import pandas as pd

import jaxrel as jr
from bench.job import Ways, job, scratch


@job("`io.read_count_table` of BIOM, 3,000 states; samples", 30, 3000, tolerance=0)
def read_biom(size: int) -> Ways:
    import biom

    rng = np.random.default_rng(0)
    counts = rng.zipf(2, (3000, size)) * (rng.random((3000, size)) < 0.03)
    table = biom.Table(counts, [f"t{i}" for i in range(3000)], [f"s{i}" for i in range(size)])
    biom.save_table(table, path := str(scratch() / "table.biom"))
    return lambda: jr.io.read_count_table(path).to_numpy(), {
        "biom-format": lambda: biom.load_table(path).to_dataframe(dense=True).T.to_numpy()
    }


@job("`io.read_metadata`, 20 columns; samples", 100, 30_000, tolerance=0)
def read_metadata(size: int) -> Ways:
    rng = np.random.default_rng(0)
    names = pd.Index([f"s{i}" for i in range(size)], name="sample-id")
    table = pd.DataFrame(rng.integers(0, 99, (size, 20)), names).add_prefix("c")
    table.to_csv(path := scratch() / "metadata.tsv", sep="\t")
    samples = rng.permutation(names).tolist()
    return lambda: jr.io.read_metadata(path, samples, covariates="c3").c3.to_numpy(), {
        "pandas": lambda: pd.read_csv(path, sep="\t", index_col=0).c3.reindex(samples).to_numpy()
    }


@job("`read_spikes` of Kilosort's folder, 300 units; spikes", 10**4, 10**7, tolerance=0)
def read_sorted_spikes(size: int) -> Ways:
    rng = np.random.default_rng(0)
    (folder := scratch() / "kilosort").mkdir(exist_ok=True)
    np.save(folder / "spike_times.npy", rng.integers(1, 20, size).cumsum().astype(np.uint64))
    np.save(folder / "spike_clusters.npy", rng.integers(0, 300, size, np.int32))
    (folder / "params.py").write_text("sample_rate = 30000.\n")

    def by_pandas() -> np.ndarray:
        times = pd.Series(np.load(folder / "spike_times.npy") / 30000)
        return np.concatenate([train.to_numpy() for _, train in times.groupby(np.load(folder / "spike_clusters.npy"))])

    return lambda: np.concatenate(jr.read_spikes(folder).trains), {"pandas": by_pandas}
