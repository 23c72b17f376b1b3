"""Where each file comes from, and getting it."""

import gzip
import hashlib
import os
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

HOST = "https://raw.githubusercontent.com"


class Source(NamedTuple):
    """A folder of a GitHub repository at one commit. The licence is the repository's."""

    repository: str
    commit: str
    folder: str
    licence: str
    credit: str
    name: str | None = None
    """Of its one file, if that is called otherwise at the source."""


SOURCES = {
    "text/darwin_": Source(
        "GITenberg/On-the-Origin-of-Species-By-Means-of-Natural-Selection--13-Or-the-Preservation-of-Favoured-Rac__1228",
        "6c66c461969417cb73d63645085f0c534ea4b972", "",
        "public domain, in Project Gutenberg's wrapper", "Darwin 1859",
    ),
    "proteins/PF00014": Source(
        "pagnani/ArDCAData", "bfd54c6c4f9f8b2f14b6788ed1feca66b37c4ce8", "data/PF00014/",
        "MIT", "Pfam; Trinquier et al. 2021",
    ),
    "proteins/DHFR": Source(
        "debbiemarkslab/plmc", "18c9e55e3bd2f14f4968be19a807b401996c929a", "example/protein/",
        "MIT", "the Marks lab; UniProt",
    ),
    "proteins/hhblits": Source(
        "facebookresearch/esm", "2b369911bb5b4b0dda914521b9475cad1656b2ac", "examples/data/", "MIT", "Meta; Uniclust"
    ),
    "proteins/fn3": Source(
        "EddyRivasLab/hmmer", "9acd8b6758a0ca5d21db6d167e0277484341929b", "tutorial/", "BSD-3", "Pfam PF00041"
    ),
    "gridcells/": Source(
        "rcubero/MSR", "a905a683ee79463925983b11f242345cf92ed8b9", "Flekken_Data/BEN/",
        "MIT", "Stensola et al. 2012; Cubero, Marsili & Roudi 2020",
    ),
    "stocks/stockdata": Source(
        "cran/huge", "3bff80f158fb1ff2069dbda50f532bd7ed730130", "data/", "GPL-2", "Zhao, Liu et al.; Yahoo Finance"
    ),
    "stocks/pymap_nasdaq_": Source(
        "potestiolab/pymap", "dca3c009ca6c4fd0966c698c75fa6591c0c01c16", "data/",
        "Apache-2.0", "Holtzman, Giulini & Potestio 2022",
    ),
    "surveys/US": Source(
        "DM-Lab-UvA/MinCompSpin", "f9239bc8e3b38312017b153f41fb71e8af9ba4d1", "input/",
        "GPL-3", "Spaeth et al.; Lee, Broedersz & Bialek 2015",
    ),
    "surveys/Big5": Source(
        "DM-Lab-UvA/MinCompSpin_Python", "48119713156c52a1209c7397587d2d4f3ffb886e", "MinCompSpin_Greedy/INPUT/",
        "GPL-3", "Open Psychometrics; de Mulatier",
    ),
    "retina/": Source(
        "Harshahi/GangCellsVis", "9cacb7292aae02f396e4440c83f0970398e4bb3b", "",
        "CC0, by report: a third party's copy of doi:10.15479/AT:ISTA:61", "Marre et al. 2017; Tkacik et al. 2014",
    ),
    **{
        f"microbiome/ecam{end}": Source(
            "qiime2/q2-longitudinal", "0d48f1ce205fc6e26d9b54613c8439ff59718528", "q2_longitudinal/tests/data/",
            "BSD-3", "Bokulich et al. 2016", name,
        )
        for end, name in ((".qza", "ecam-table-maturity.qza"), ("_metadata.tsv", "ecam_map_maturity.txt"))
    },
    **{
        f"microbiome/moving_pictures{end}": Source(
            "biocore/qurro", "75dadf0d6578010f46efcf96b0043571ed28b7a5", "example_notebooks/moving_pictures/data/",
            "BSD-3", "Caporaso et al. 2011", name,
        )
        for end, name in ((".qza", "table.qza"), ("_metadata.tsv", "sample-metadata.tsv"))
    },
}  # fmt: skip
"""By the start of a file's name. A start that ends in _ is not part of the name at the source."""


def checksums() -> dict[str, str]:
    """The SHA-256 of every file, by name."""
    lines = (files("jaxrel.datasets") / "checksums.txt").read_text().splitlines()
    return {name: checksum for checksum, name in map(str.split, lines)}


def fetch(name: str) -> Path:
    """The path of a file such as "proteins/DHFR.a2m", after checking its checksum.

    With `JAXREL_DATA` set, it lies under that folder, gzipped or not, and nothing is downloaded. Otherwise it is
    downloaded once into the user's cache, from GitHub or from the copy of it that `JAXREL_MIRROR` names.
    """
    import pooch
    from platformdirs import user_cache_path

    known = checksums()
    if name not in known:
        listed = ", ".join(other for other in known if not other.startswith("gridcells/"))
        raise ValueError(f"no example file is named {name!r}; there are {listed} and those of gridcells/original")
    if folder := os.environ.get("JAXREL_DATA"):
        packed = Path(folder) / f"{name}.gz"
        path = packed if packed.is_file() else Path(folder) / name
        if not path.is_file():
            raise FileNotFoundError(f"JAXREL_DATA is {folder}, which has no {name}; unset it to download the file")
        with (gzip.open if path == packed else open)(path, "rb") as file:
            checksum = hashlib.file_digest(file, "sha256").hexdigest()
        if checksum != known[name]:
            raise ValueError(f"{path} is not the published file: its checksum differs")
        return path
    start, source = next(item for item in SOURCES.items() if name.startswith(item[0]))
    remote = source.name or (name.removeprefix(start) if start.endswith("_") else Path(name).name)
    url = f"{os.environ.get('JAXREL_MIRROR', HOST)}/{source.repository}/{source.commit}/{source.folder}{remote}"
    target = user_cache_path("jaxrel") / "data" / name
    try:
        return Path(pooch.retrieve(url, f"sha256:{known[name]}", target.name, target.parent))
    except OSError as error:
        raise OSError(
            f"could not download {name} from {url} ({type(error).__name__}); without a network, put a copy in a folder"
            " and name that folder in JAXREL_DATA"
        ) from None
