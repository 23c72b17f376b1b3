import hashlib
import socket
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pandas as pd
import pytest

import jaxrel as jr
from jaxrel.datasets import files

NAME = "stocks/pymap_nasdaq_m1.csv"
CONTENT = b"a,b\n1,2\n"


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A server on loopback in GitHub's place; gives the file that it serves."""
    served = tmp_path / "site/potestiolab/pymap/dca3c009ca6c4fd0966c698c75fa6591c0c01c16/data/m1.csv"
    served.parent.mkdir(parents=True)
    served.write_bytes(CONTENT)
    monkeypatch.setattr(files, "checksums", lambda: {NAME: hashlib.sha256(CONTENT).hexdigest()})
    monkeypatch.setattr("platformdirs.user_cache_path", lambda _: tmp_path / "cache")
    monkeypatch.delenv("JAXREL_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")) as server:
        monkeypatch.setenv("JAXREL_MIRROR", f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield served
        server.shutdown()


@pytest.mark.quick
def test_a_file_is_downloaded_once(mirror):
    path = jr.datasets.fetch(NAME)
    mirror.unlink()
    assert jr.datasets.fetch(NAME) == path
    assert path.read_bytes() == CONTENT


def test_a_changed_download_is_refused_and_not_kept(mirror, tmp_path):
    mirror.write_bytes(b"other")
    with pytest.raises(ValueError, match="does not match"):
        jr.datasets.fetch(NAME)
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


def test_offline_gives_one_error_with_the_remedy(mirror, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("JAXREL_MIRROR", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(OSError, match=r"could not download.*JAXREL_DATA"):
            jr.datasets.fetch(NAME)


def test_a_local_copy_is_checked_and_never_topped_up(mirror, tmp_path, monkeypatch):
    monkeypatch.setenv("JAXREL_DATA", str(tmp_path))
    with pytest.raises(FileNotFoundError, match="unset it"):
        jr.datasets.fetch(NAME)
    (tmp_path / "stocks").mkdir()
    (tmp_path / NAME).write_text("other")
    with pytest.raises(ValueError, match="checksum"):
        jr.datasets.fetch(NAME)
    with pytest.raises(ValueError, match="no example file"):
        jr.datasets.fetch("../secret")


def test_every_file_has_one_source_and_its_checksum(data):
    for name in files.checksums():
        assert sum(map(name.startswith, files.SOURCES)) == 1
        assert data(name) == jr.datasets.fetch(name)


def test_loaders_equal_an_independent_conversion(data):
    cells = pd.read_csv(data("gridcells/flekken_cells.csv"))
    trains = data("gridcells/flekken_spikes.npz")
    recording = jr.datasets.grid_cells()
    assert recording.cells.module.to_dict() == dict(zip(cells.cell, cells.module.fillna(0), strict=True))
    with np.load(trains) as expected:
        assert all(map(np.array_equal, recording.spikes.trains, map(expected.get, recording.spikes.units)))
    closes = pd.read_csv(data("stocks/sp500_close_2003_2008.csv"))
    sectors = pd.read_csv(data("stocks/sp500_sectors.csv"))
    stocks = jr.datasets.sp500()
    np.testing.assert_allclose(stocks.closes, closes)
    assert stocks.sectors.to_dict() == dict(zip(sectors.ticker, sectors.sector, strict=True))
    assert jr.datasets.retina().shape == (297, 953, 160)
    assert "gutenberg.org" not in jr.datasets.darwin()
