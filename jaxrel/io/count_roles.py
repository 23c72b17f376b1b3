"""Which columns of a table hold counts, which names its rows, and which axis has its samples."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

from jaxrel._options import option
from jaxrel.analysis.inputs.headings import (
    COUNTS,
    IDENTIFIERS,
    ROW_NUMBERS,
    SAMPLES,
    STATES,
    THE_COUNTS,
    against_name,
    at_edges,
    judged_by_name,
    plain_words,
)
from jaxrel.analysis.inputs.options import one_of
from jaxrel.io.detect.header import counts_up
from jaxrel.io.table.numbers import is_number, is_text
from jaxrel.io.table.reader import Table

Columns: TypeAlias = Sequence[str | int]

AXES = "rows", "columns"
_MOST_BY_CHANCE = 5  # rows; a longer column of 1, 2, 3, ... numbers the rows
_TAXONOMY = re.compile(r"taxonomy|consensus ?lineage")
_OWN_IDS = re.compile(r"(otu|asv|feature|sample) ?id")
_MAY_BE_COUNTS = re.compile(r".*(size|reads|counts?|abundance)")  # such as the size of an OTU
_NEVER_COUNTS = re.compile(
    rf"{_TAXONOMY.pattern}|{_OWN_IDS.pattern}|(ncbi )?tax(onomy)? ?id|numotus|label|year|date|latitude|longitude"
)


@dataclass(frozen=True)
class Choices:
    """What the user said about a table of counts. The first fields are `read_count_table`'s arguments."""

    samples: str | None = None
    columns: Columns = ()
    ignore: Columns = ()
    keep: Columns = ()
    by: Columns = ()
    histogram: bool = False
    """Whether it lists values and how often each occurs."""
    described_by: Sequence[str] = ()
    """The columns that say something about each sample, such as its group."""
    known: Collection[str] = ()
    """Names of samples, which can show their axis."""

    def __post_init__(self) -> None:
        if self.samples is not None:
            one_of("samples", self.samples, AXES)

    @property
    def named(self) -> list[str | int]:
        """Every column that was mentioned."""
        return [*self.columns, *self.ignore, *self.keep, *self.by, *self.described_by]


@dataclass(frozen=True)
class Roles:
    """The roles of a table's columns, judged by its first rows."""

    table: Table
    choices: Choices

    def heading(self, position: int) -> str:
        """The plain words of a column's name."""
        return plain_words(self.table.names[position]) if self.table.names else ""

    def _cells(self, position: int) -> list[str]:
        return [row[position] for row in self.table.head]

    def _has_number(self, position: int) -> bool:
        return any(is_number(row[position]) for row in self.table.head)

    def has_text(self, position: int) -> bool:
        """Whether a column starts with text."""
        return any(is_text(row[position]) for row in self.table.head[:3])

    def says_what_rows_are(self, position: int) -> bool:
        """Whether a column is headed as one of states or of samples."""
        return bool(STATES.fullmatch(heading := self.heading(position)) or SAMPLES.fullmatch(heading))

    def _numbers_rows(self, position: int) -> bool:
        if not self.table.names or (position and not ROW_NUMBERS.fullmatch(self.heading(position))):
            return False
        cells = self._cells(position)
        if not position and self.heading(0) in ("", "unnamed 0"):
            return all(map(str.isdecimal, cells))  # also of a part of a table
        if ROW_NUMBERS.fullmatch(self.heading(position)):
            return counts_up(cells, 0) or counts_up(cells, 1)
        return len(cells) > _MOST_BY_CHANCE and counts_up(cells, 1)

    def positions(self, columns: Columns) -> list[int]:
        """Where the columns are that the user named."""
        return list(map(self.table.position, columns))

    @cached_property
    def free(self) -> list[int]:
        """The columns that hold something, and that the user gave no role."""
        taken = set(self.positions(self.choices.named))
        return [i for i, cell in enumerate(self.table.head[0]) if i not in taken and (cell or self.table.is_filled(i))]

    @cached_property
    def edges(self) -> list[int]:
        """Those of the `free` columns that are judged."""
        return [self.free[i] for i in at_edges(len(self.free))]

    @cached_property
    def label(self) -> int | None:
        """The column that names the rows: one that says so and repeats no name, or else the first of text."""
        if self.table.known and self.table.known.label is not None:
            return self.table.known.label
        if not (free := self.edges):
            return None
        text = next(filter(self.has_text, free), None)
        is_numbered = self._numbers_rows(free[0]) and not self.says_what_rows_are(free[0])
        first = free[1] if is_numbered and len(free) > 1 else free[0]
        heading = self.heading(first)
        says_so = self.says_what_rows_are(first) or heading in ("", "name") or IDENTIFIERS.fullmatch(heading)
        in_order = [
            *(i for i in free if _OWN_IDS.fullmatch(self.heading(i))),
            *([first] if self.table.names and says_so else []),
            *([] if text is None else [text]),
            *(i for i in free if self.says_what_rows_are(i) and (self.has_text(i) or text is not None)),
            *([free[0]] if is_numbered else []),
        ]
        return next(filter(self.table.is_distinct, in_order), None if self.table.source.row_numbers else text)

    @property
    def names_recur(self) -> bool:
        """Whether most rows share their name with another, so that they are not simply the states."""
        return self.label is not None and 2 * len(set(self._cells(self.label))) < len(self.table.head)

    def _of_known_format(self) -> list[int] | None:
        known = self.table.known
        if not known or known.counts is None:
            return None
        if isinstance(known.counts, slice):
            found = [i for i in range(self.table.width)[known.counts] if not self.has_text(i) or self._has_number(i)]
        else:
            found = [i for i, name in enumerate(self.table.headings) if re.fullmatch(known.counts, name)]
        if not (found := sorted(set(found) - set(self.positions([*self.choices.ignore, *self.choices.described_by])))):
            raise ValueError(f"{self.table.path} is {known.name}, but has no column of counts. {known.remark}")
        return found

    def _of_long_table(self, numeric: list[int]) -> list[int]:
        """The one column of counts, if other columns name the sample and the state."""
        states = [i for i in self.edges if STATES.fullmatch(self.heading(i))]
        samples = [i for i in self.edges if SAMPLES.fullmatch(self.heading(i))]
        is_richness = not any(map(self.has_text, states)) and all(map(self.table.is_distinct, samples))
        if not self.choices.by and (not samples or not states or is_richness):
            return []
        rest = [i for i in numeric if not self.says_what_rows_are(i)]
        if len(named := [i for i in rest if COUNTS.fullmatch(self.heading(i))]) == 1:
            return named
        states_recur = self.label is None or not self.table.is_distinct(self.label)
        return rest if len(rest) == 1 and states_recur else []

    @cached_property
    def data(self) -> list[int]:
        """The columns of counts."""
        if found := self.positions(self.choices.columns) or self._of_known_format():
            return found
        if self.table.width == 1:
            return [0]
        numeric = [i for i in self.free if self.table.head[0][i].isdecimal() or self._has_number(i)]
        if found := self._of_long_table(numeric):
            return found
        judged = [numeric[i] for i in judged_by_name([self.table.headings[i] for i in numeric])]
        never = {i for i in judged if _NEVER_COUNTS.fullmatch(self.heading(i)) or self._numbers_rows(i)}
        kept = self.positions(self.choices.keep)
        found = sorted({*numeric} - never - {self.label} | {*kept})
        if not found and len(numeric) == 1 and not IDENTIFIERS.fullmatch(self.heading(numeric[0])):
            found = numeric
        if not found:
            listed = ", ".join(map(repr, self.table.headings))
            raise ValueError(f"{self.table.path} has no column of counts among {listed:.200}")
        return found

    @cached_property
    def others(self) -> list[int]:
        """The columns that may say what a row counts, when there is one column of counts."""
        free = [i for i in self.free if i not in self.data and not (self._numbers_rows(i) and not self.heading(i))]
        return [i for i in free if self.has_text(i) or self.says_what_rows_are(i) or self.heading(i) == "year"]

    @cached_property
    def state_label(self) -> int | None:
        """The column that names the states of one sample: the text that varies most, or else the `label`."""
        if self.table.known and self.table.known.label is not None:
            return self.label
        texts = [i for i in self.others if self.has_text(i)]
        if self.label is not None and self.label not in self.data and _OWN_IDS.fullmatch(self.heading(self.label)):
            return self.label
        first = next((i for i in self.free if i not in self.data), None)
        return max(texts, key=lambda i: len(set(self._cells(i))), default=first)

    @cached_property
    def axis(self) -> str | None:
        """Which axis holds the samples of a wide table, if anything shows it."""
        table, known = self.table, self.choices.known
        if self.choices.described_by and self.choices.samples == "columns":
            raise ValueError(f"a column of groups needs a row for each sample; otherwise give {option('metadata')}")
        if stated := self.choices.samples or ("rows" if self.choices.described_by else None):
            return stated
        in_header = bool(known and table.names) and any(table.name(i) in known for i in self.data)
        in_rows = self.label is not None and any(row[self.label] in known for row in table.head)
        if in_header != in_rows:
            return "columns" if in_header else "rows"
        if table.known and table.known.samples:
            return table.known.samples
        heading = "" if self.label is None else self.heading(self.label)
        if SAMPLES.fullmatch(heading):
            return "rows"
        has_taxonomy = any(_TAXONOMY.fullmatch(self.heading(i)) for i in self.edges)
        return "columns" if STATES.fullmatch(heading) or has_taxonomy else None

    def set_apart(self) -> Iterator[tuple[int, str]]:
        """Those of the `data` that a column of text parts from the longest run of them, each with the reason."""
        ignored = self.positions(self.choices.ignore)
        walls = [i for i in at_edges(self.table.width) if i not in ignored and i not in self.data and self.has_text(i)]
        run_of = [bisect(walls, i) for i in self.data]
        sizes = Counter(run_of)
        longest = max(sizes.values())
        yield from (
            (i, "stands apart from the other counts") for i, run in enumerate(run_of) if 2 * sizes[run] <= longest
        )

    def refuse_measurement(self) -> None:
        """Stop if the only numbers beside the states are named like something else than counts, such as lengths."""
        name, heading = self.table.name(self.data[0]), self.heading(self.data[0])
        beside = [self.heading(i) for i in self.edges if i not in self.data]
        is_vouched_for = self.choices.columns or self.choices.keep or COUNTS.fullmatch(heading)
        if is_vouched_for or _MAY_BE_COUNTS.fullmatch(heading) or not any(map(STATES.fullmatch, beside)):
            return
        if reason := against_name(name, of_samples=any(map(SAMPLES.fullmatch, beside))):
            raise ValueError(
                f"{self.table.path}: column {name!r} {reason}. If it does hold counts, pass"
                f" {option(f'columns={name!r}')}. If each row is one individual, read the file as observations"
            )

    def refuse(self, objections: Iterator[tuple[int, str]]) -> None:
        """Stop if something speaks against columns of the `data`, unless the user or the format vouches for them."""
        if len(self.data) == 1 or self.choices.columns or (self.table.known and self.table.known.counts):
            return
        kept = self.positions(self.choices.keep)
        if found := {self.table.name(self.data[i]): why for i, why in objections if self.data[i] not in kept}:
            (name, reason), *others = found.items()
            more = f" The same doubt holds for {', '.join(repr(name) for name, _ in others):.300}." if others else ""
            if alone := next(filter(THE_COUNTS.fullmatch, found), None):
                more += f" If the counts are in {alone!r} alone, pass {option(f'columns={alone!r}')}."
            raise ValueError(
                f"{self.table.path}: column {name!r} {reason}. Leave it out with {option(f'ignore={name!r}')}, or count"
                f" it with {option(f'keep={name!r}')}.{more}"
            )
