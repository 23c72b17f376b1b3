import gzip
import json
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest

import jaxrel as jr
from jaxrel.analysis.estimators.unseen import filtered_together
from jaxrel.analysis.inputs.counts import as_batch
from jaxrel.io.formats import biom

COUNTS = {"a": [5, 0, 12], "b": [1, 3 * 10**9, 0], "c": [0, 2, 2], "blank": [0, 0, 0]}
STATES = ["71", "9", "é"]
SITES = ["gut", "skin", "gut", "NA"]
MATRIX = np.array(list(COUNTS.values())).T
SPARSE = {
    "rows": [{"id": state, "metadata": None} for state in STATES],
    "columns": [{"id": name, "metadata": {"site": site}} for name, site in zip(COUNTS, SITES, strict=True)],
    "matrix_type": "sparse",
    "data": [[int(i), int(j), float(count)] for (i, j), count in np.ndenumerate(MATRIX) if count],
}


@pytest.fixture
def archive(files):
    """Its table was written by the package biom-format."""
    return files / "table.qza"


@pytest.fixture
def hdf5(archive):
    with zipfile.ZipFile(archive) as opened:
        return opened.read(opened.namelist()[-1])


@pytest.mark.quick
def test_every_form_gives_the_same_table_whatever_its_name(saved, archive, hdf5):
    dense = SPARSE | {"matrix_type": ["dense"], "data": MATRIX.tolist()}
    for content in archive.read_bytes(), hdf5, gzip.compress(hdf5), json.dumps(SPARSE), json.dumps(dense, indent=2):
        table = jr.io.read_count_table(path := saved(content, "table"))
        assert (table.T.to_dict("list"), table.columns.tolist()) == (COUNTS, STATES)
        assert biom.read_biom(path).cells("Site", ["b", "a"]) == ["skin", "gut"]
    assert jr.io.read_counts(archive, "c").to_dict() == dict(zip(STATES, COUNTS["c"], strict=True))
    assert jr.io.read_count_table(archive, ignore=["b", "blank"]).index.tolist() == ["a", "c"]


def test_what_is_no_table_of_counts_is_named(saved, archive, hdf5, files, tmp_path):
    with zipfile.ZipFile(tmp_path / "taxonomy.qza", "w") as file:
        file.writestr("0" * 36 + "/metadata.yaml", "uuid: 0\ntype: FeatureData[Taxonomy]\n")
    for content, cause in [
        ((tmp_path / "taxonomy.qza").read_bytes(), r"QIIME 2's FeatureData\[Taxonomy\]"),
        (archive.read_bytes()[:-200], "cut short"),
        (hdf5[:5000], "cut short"),
        ((files / "units.nwb").read_bytes(), "HDF5 file, but not a BIOM table"),
        (json.dumps(SPARSE)[:-9], "cut short"),
        ('{"id": 1}', "JSON, but not a BIOM table"),
        (json.dumps(SPARSE | {"data": [[1, 2, 0.25]]}), "'9' in sample 'c' is 0.25, which is no count"),
        (json.dumps(SPARSE | {"data": []}), "no counts"),
    ]:
        with pytest.raises(ValueError, match=cause):
            jr.io.read_count_table(saved(content, "table.biom"))
    with pytest.raises(ValueError, match="samples in columns"):
        jr.io.read_count_table(archive, "rows")


def test_a_table_of_counts_is_not_read_as_observations(run, saved, archive, hdf5):
    for content in archive.read_bytes(), hdf5, json.dumps(SPARSE):
        assert "is read only as counts (--counts)" in run("entropy", saved(content, "table.biom"))[2]


def test_without_h5py_the_message_names_the_extra(run, archive, files, monkeypatch):
    monkeypatch.setitem(sys.modules, "h5py", None)
    for arguments in ["rarefy", archive], ["multiscale", files / "units.nwb"], ["network", files / "struct_7.3.mat"]:
        assert f"{arguments[1]} needs h5py: pip install 'jaxrel[hdf5]'" in run(*arguments)[2]


def test_a_large_table_stays_sparse_and_gives_the_same_results(run, archive, monkeypatch):
    arguments = "entropy", archive, "--counts", "--json", "-m", "plugin"
    expected = run(*arguments)[1]
    monkeypatch.setattr(biom, "_MOST_DENSE_CELLS", 4)
    table = jr.io.read_count_table(archive)
    assert table.sparse.to_coo().nnz == np.count_nonzero(MATRIX)
    assert table.sparse.to_dense().T.to_dict("list") == COUNTS
    monkeypatch.setattr("jaxrel.analysis.inputs.containers.MAX_DENSE_BYTES", 0)
    assert run(*arguments)[1] == expected


def test_a_sparse_frame_shows_that_its_rarest_states_were_removed():
    counts = np.random.default_rng(0).multinomial(2000, jr.populations.zipf(1, 5000), 4)
    frame = pd.DataFrame(counts[:, counts.sum(axis=0) > 1])
    for table in frame, frame.astype(pd.SparseDtype(int, 0)):
        assert filtered_together(as_batch(table, "")).all()


def test_compare_runs_on_the_moving_pictures_as_they_stand(run, data):
    options = "--metadata", data("microbiome/moving_pictures_metadata.tsv"), "-g", "BodySite", "--subjects", "Subject"
    status, out, _ = run("compare", data("microbiome/moving_pictures.qza"), *options, "--json")
    assert (status, json.loads(out)["groups"]) == (0, ["gut", "left palm", "right palm", "tongue"])
