"""Opening files."""

import gzip
import io
import logging
import re
import sys
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import chardet

from jaxrel._atomic_write import FilePath
from jaxrel._options import option, worded

_ENCODINGS = "ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"
_HEAD_BYTES = 2**22
_OTHER_FORMATS = {
    rb"(?s)PK\x03\x04.{26}[0-9a-f-]{36}/": "an archive of QIIME 2, which is read only as counts ({}) from a file",
    rb'(?s)\s*\{.*"matrix_type"\s*:': "a BIOM table, which is read only as counts ({}) from a file",
    rb"PK\x03\x04": "a zip archive; unpack it, or give a workbook its own ending, such as .xlsx",
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf": "compressed with another program than gzip; unpack it",
    rb"\x89HDF": "an HDF5 file, which is read only as counts ({}) if it is BIOM, or as spikes if it ends in .nwb",
    rb"RD[AX][23]\n|X\n\0\0\0[\2\3]": "in R's own format, which is not read; save it with write.csv",
    rb"PAR1[\0-\x1f]": "a Parquet file; give it the ending .parquet",
    rb"ARROW1\0|FEA1\0": "a Feather file, which is not read; save it as Parquet",
    rb"SQLite format 3\0": "an SQLite database, which is not read; export its table as CSV",
    rb"\$FL[23]@|<stata_dta>": "a file of SPSS or Stata, which is not read; export it as CSV",
    rb"#Compressed Format": "mothur's compressed count table, which is not read; write it out with compress=f",
    rb"%%MatrixMarket": "a Matrix Market file, which is not read; load it with scipy.io.mmread",
    rb"@.*\n[ACGTN]+\r?\n\+": "a FASTQ file, which is not read; count its reads or k-mers first",
    rb"%PDF-|\x89PNG|\xff\xd8\xff": "a PDF file or a picture, which is not read",
}

note = logging.getLogger("jaxrel.io").info


def suffix_of(path: FilePath) -> str:
    """The ending that tells a file's kind, in lower case and under any .gz."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


def sample_names(paths: Sequence[FilePath]) -> list[str]:
    """A name for the sample in each file: the file's own without its endings, or else as much more as sets it apart."""
    files = list(map(Path, paths))
    stems = [Path(Path(file.name.removesuffix(".gz")).stem) for file in files]
    while len({stem.suffix for stem in stems}) == 1 and stems[0].suffix[1:2].isalpha():  # as in a.counts.txt
        stems = [stem.with_suffix("") for stem in stems]
    for names in [stem.name for stem in stems], [file.parent.name for file in files], list(map(str, files)):
        if len(set(names)) == len(names):
            return names
    raise ValueError(f"{max(files, key=files.count)} is given twice")


@contextmanager
def naming(path: FilePath) -> Iterator[None]:
    """Put `path` before the message of a ValueError."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


@contextmanager
def open_bytes(path: FilePath) -> Iterator[io.BufferedReader | gzip.GzipFile]:
    """Open `path`, or standard input for "-", and unpack it if it is gzipped."""
    is_input = str(path) == "-"
    with open(sys.stdin.fileno() if is_input else path, "rb", closefd=not is_input) as file:
        try:
            yield gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise ValueError(f"{path} is damaged or cut short ({error})") from None


@contextmanager
def open_text(path: FilePath, encoding: str | None) -> Iterator[TextIO]:
    """Open `path` as text in `encoding`; by default in a form of Unicode, or in Windows' Western European one."""
    try:
        with open_bytes(path) as raw:
            buffer = io.BufferedReader(raw, _HEAD_BYTES)
            head = buffer.peek()
            for signature, kind in _OTHER_FORMATS.items():
                if re.match(signature, head):
                    raise ValueError(f"{path} is " + kind.format(worded(python="read_count_table", shell="--counts")))
            found = encoding or chardet.detect(head, include_encodings=_ENCODINGS, max_bytes=_HEAD_BYTES)["encoding"]
            if found == "Windows-1252" and not head.isascii():
                note(f"read {path} as Windows-1252; if accents look wrong, give {option('encoding=')}")
            yield io.TextIOWrapper(buffer, found if encoding or found not in (None, "ascii") else "utf-8")
    except UnicodeError as error:
        remedy = "save it as UTF-8, or name its encoding, as in " + option("encoding='cp1252'")
        raise ValueError(f"{path} is not text in its assumed encoding ({error}); {remedy}") from None
    except LookupError as error:
        if type(error) is not LookupError:
            raise
        raise ValueError(str(error)) from None
