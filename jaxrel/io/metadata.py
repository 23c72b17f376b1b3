"""A table that says which group each sample belongs to."""

from collections.abc import Collection
from dataclasses import dataclass

from jaxrel._options import option
from jaxrel.io.files import FilePath, note
from jaxrel.io.table.batches import tidied
from jaxrel.io.table.reader import open_table


@dataclass(frozen=True)
class Metadata:
    """A column of groups, and the other columns, one of which names the samples."""

    path: FilePath
    groups: list[str]
    others: list[list[str]]

    def names(self) -> set[str]:
        """Whatever could be the name of a sample."""
        distinct = [column for column in self.others if len(set(column)) == len(column)]
        return set(self.others[0]).union(*distinct) - {""}

    def groups_of(self, samples: Collection[str]) -> dict[str, str]:
        """The group of each of the `samples` that has one, by the column that names most of them."""
        wanted = set(samples)
        names = max(self.others, key=lambda column: len(wanted.intersection(column)))
        if wanted.isdisjoint(names):
            raise ValueError(f"{self.path} names none of the samples, which are called {', '.join(samples):.100}")
        found: dict[str, str] = {}
        for name, group in zip(names, self.groups, strict=True):
            if name in wanted and group and found.setdefault(name, group) != group:
                raise ValueError(f"{self.path} puts sample {name!r} in two groups, {found[name]!r} and {group!r}")
        if absent := [name for name in names if name and name not in wanted]:
            note(f"{len(absent):,} of the samples in {self.path} have no counts: {', '.join(map(repr, absent)):.200}")
        return found


def read_metadata(path: FilePath, group: str | None, encoding: str | None = None) -> Metadata:
    """Read a table with a header and a row per sample. `group` names its column of groups, if it has over two."""
    with open_table(path, [], header=True, encoding=encoding) as table:
        if table.width < 2 or (group is None and table.width > 2):
            names = ", ".join(map(table.name, range(table.width)))
            raise ValueError(f"{path} needs a column of samples, and one named by {option('group=')} ({names:.200})")
        position = 1 if group is None else table.position(group)
        rows = [cells for block in table.blocks() for _, cells in block.rows()]
    rows = [cells for cells in rows if not cells[0].startswith("#q2:")]
    if not rows:
        raise ValueError(f"{path} has a header but no rows")
    columns = [tidied(list(column)) for column in zip(*rows, strict=True)]
    return Metadata(path, columns.pop(position), columns)
