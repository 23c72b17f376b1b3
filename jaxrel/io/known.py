"""The tables that well-known programs write. Each is recognised by its signature, and says where its counts are.

Rows that count no state, such as HTSeq's last ones and the higher ranks of a lineage, are known by their names in any
table: see `analysis.inputs.summaries`.
"""

import re
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple


class Known(NamedTuple):
    """One format of text."""

    name: str
    signature: str
    """Matches the start of the file, under any comments. Its group "preamble" is what stands above the header."""
    header: bool | list[str] | None = True
    """True if it has one, None if it may have; or the names of its columns, if it has none."""
    separator: str | None = "\t"
    samples: str | None = "columns"
    label: int | None = 0
    """The position of the column that names the rows."""
    counts: slice | str | None = None
    """The columns of counts, or a pattern for their names. By default they are found as in any table."""
    rank: int | None = None
    """The column of ranks, if every rank has its rows."""
    ranks: Sequence[str] = "DKPCOFGS"
    """The main ones, from the highest down."""
    parts: int | None = None
    """The column of labels, if the file holds a table for each. Their widths differ."""
    rewrite: tuple[str, str] | None = None
    """A substitution that puts the separator into each line."""
    corner: str = ""
    """What the header lacks above the rows' names."""
    remark: str = ""
    has_quoted_blanks: bool = False
    """Whether a quoted cell may start with a line break, which elsewhere shows a stray mark."""


_NAME = r'"[^"\n]*"'
_RANKED = r"[A-Z-]\d*\t\d+\t"  # the code of a rank, and the ID of a taxon

ANY_TABLES = (
    Known("R's write.csv", rf'""(?:[,;]{_NAME})+\n', separator=None, samples=None, label=None),
    Known("R's write.table", rf"{_NAME}\n{_NAME} \S", separator=" ", samples=None, label=None, corner='"" '),
    Known("R's write.table", rf'{_NAME}(?: {_NAME})+\n(?:{_NAME} )*[^"\s]', separator=" ", samples=None, label=None),
    Known("R's write.table", rf"{_NAME}(?: {_NAME})+\n", header=None, separator=" ", samples=None, label=None),
)

QIIME_ID = r"(?i:(?:sample[ -]?|feature[ -]?)?id)|#Sample ?ID|#OTU ?ID|sample_name"
"""The headings of the first column of QIIME 2's metadata."""

METADATA_TABLES = (
    Known(
        "QIIME 2's metadata",
        rf'(?P<preamble>(?:[\t "]*+(?:#.*)?\n)*?)[ "]*(?:{QIIME_ID})[ "]*\t',
        has_quoted_blanks=True,
    ),
    *ANY_TABLES,
)

OF_PROGRAMS = (
    Known("BIOM's text", r"(?i:#?(?:OTU|ASV|Feature)[ _-]?ID)\t"),
    Known("mothur's shared file", r"label\tGroup\tnum\w+\t", samples="rows", label=1, counts=slice(3, None), parts=0),
    Known("mothur's count table", r"Representative_Sequence\ttotal\t", counts=slice(2, None)),
    Known(
        "mothur's summary of taxa",
        r"taxlevel\t ?rankID\t ?taxon\t ?daughterlevels\t ?total\t ?\S",
        label=2,
        counts=slice(5, None),
        rank=0,
        ranks="123456789",
    ),
    Known("a GCT table", r"(?P<preamble>#1\.2\b.*\n\d+\t\d+.*\n)(?i:name\tdescription)\t", counts=slice(2, None)),
    Known("featureCounts' table", r"Geneid\tChr\tStart\tEnd\tStrand\tLength\t", counts=slice(6, None)),
    Known(
        "STAR's gene counts",
        r"N_unmapped\t\d+\t\d+\t\d+\n",
        header=["gene", "unstranded", "forward", "reverse"],
        counts="unstranded",
        remark="For a stranded library, choose the column forward or reverse",
    ),
    Known(
        "Kraken's report",
        rf" *\d+\.\d+\t(?:\d+\t){{2}}{_RANKED}",
        header=["percent", "reads", "direct", "rank", "taxid", "name"],
        label=5,
        counts="reads",
        rank=3,
    ),
    Known(
        "Kraken's report",
        rf" *\d+\.\d+\t(?:\d+\t){{4}}{_RANKED}",
        header=["percent", "reads", "direct", "minimizers", "distinct", "rank", "taxid", "name"],
        label=7,
        counts="reads",
        rank=5,
    ),
    Known(
        "KrakenUniq's report",
        r"(?P<preamble>\n*)%\treads\ttaxReads\tkmers\tdup\tcov\ttaxID\trank\ttaxName\n",
        label=8,
        counts="reads",
        rank=7,
        ranks=["superkingdom", "phylum", "class", "order", "family", "genus", "species"],
    ),
    Known("Bracken's table", r"name\ttaxonomy_id\ttaxonomy_lvl\t", counts="new_est_reads|.*_num"),
    Known(
        "MetaPhlAn's profile",
        r"(?P<preamble>(?:#.*\n)*)#clade_name\t\w+\trelative_abundance",
        counts="estimated_number_of_reads_from_the_clade",
        remark="Its counts are the reads that -t rel_ab_w_read_stats estimates",
    ),
)
"""Tables of counts whose signature leaves no doubt."""

COUNT_TABLES = (
    *OF_PROGRAMS,
    Known(
        "the output of uniq -c",
        r"(?=(?:.*\n)*? )(?:(?:(?=[ \d]{7} ) *\d+ (?! )[^\t\n]*\n)++|(?:(?=[ \d]{4} ) *\d+ (?! )[^\t\n]*\n)++)\Z",
        header=["count", "state"],
        label=1,
        counts="count",
        rewrite=(r"^ *(\d+) ", r"\1\t"),
    ),
    Known(
        "a list of names and counts",
        r'(?=(?:.*\n)*?\S+ +\S+\n)(?=(?:.*\n)*?\S+ +\S+ +\S)(?:\w+ \w+\n)?(?:[^\t,;|"\n]*[^\d\s,;|"] +\d+\n)++\Z',
        header=None,
        rewrite=(r" +(\S+)$", r"\t\1"),
    ),
    *ANY_TABLES,
)


def _as_saved(known: Known) -> list[Known]:
    """A format as its program writes it, and as a spreadsheet saves it again."""
    others = ",;" if known.separator == "\t" and not known.rewrite else ""
    return [known, *(known._replace(signature=known.signature.replace(r"\t", x), separator=x) for x in others)]


def recognised(
    lines: list[str], formats: Sequence[Known], header: bool | None, separator: str | None
) -> tuple[Known | None, int]:
    """The first format that fits the `lines` and what the user said of them, and the lines of its preamble."""
    text = "\n".join(lines).rstrip("\n") + "\n"
    for known in chain.from_iterable(map(_as_saved, formats)):
        is_denied = header is not None and known.header is not None and header != (known.header is True)
        if is_denied or (separator and known.separator not in (None, separator)):
            continue
        if match := re.match(known.signature, text):
            return known, match.groupdict("").get("preamble", "").count("\n")
    return None, 0
