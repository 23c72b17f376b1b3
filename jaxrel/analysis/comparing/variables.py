"""What is known of each sample beside its counts: the tested variable, its subject and the covariates."""

import numbers
import re
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from jaxrel._options import option
from jaxrel.analysis.inputs.batch import Batch
from jaxrel.analysis.inputs.containers import from_polars, is_pandas, masked_as_none
from jaxrel.analysis.inputs.labels import label_array, label_codes
from jaxrel.records.display import sample_names

if TYPE_CHECKING:
    import pandas as pd

PerSampleValues: TypeAlias = ArrayLike | Sequence[Hashable] | Mapping[Hashable, Hashable]
Covariates: TypeAlias = "PerSampleValues | pd.DataFrame | Mapping[str, PerSampleValues]"

MAX_GROUPS = 100
MAX_COVARIATES = 200
_NUMBER = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?")
_UNSHARED = 3  # so many numbers that only one subject has are no slips among groups, but a measurement


class Column(NamedTuple):
    """One value for each sample."""

    name: str
    """What a message calls it."""
    values: np.ndarray
    absent: np.ndarray
    categories: "pd.Index | None"

    def numbers(self) -> np.ndarray | None:
        """The values as floats, with 0 for a missing one; None unless they are numbers."""
        known = self.values[~self.absent].tolist()
        if self.categories is not None or not all(isinstance(x, numbers.Real) for x in known):
            return None
        values = np.zeros(len(self.values))
        values[~self.absent] = known
        if not np.isfinite(values).all():
            raise ValueError(f"{self.name} is infinite for some samples; leave those out")
        return values

    def levels(self) -> tuple[tuple[Hashable, ...], np.ndarray]:
        """The distinct values in order, and the position among them of each sample's; -1 if it has none."""
        found = list(dict.fromkeys(self.values[~self.absent].tolist()))
        with suppress(TypeError):  # labels that cannot be ordered stay as they came
            found = sorted(found, key=None if self.categories is None else self.categories.get_loc)
        number = {label: index for index, label in enumerate(found)}
        labelled = zip(self.values.tolist(), self.absent, strict=True)
        return tuple(found), np.array([-1 if is_absent else number[label] for label, is_absent in labelled])


def _labels(given: object) -> np.ndarray:
    """`given` as an array, in which a tuple is one label and a date stays a date."""
    if isinstance(given, list | tuple) and any(isinstance(label, tuple) for label in given):
        return np.fromiter(given, object)
    labels = label_array(masked_as_none(given))
    if labels.dtype.kind in "mM" and np.datetime_data(labels.dtype)[0] == "ns":  # tolist() would give integers
        return np.fromiter(labels, object) if labels.ndim == 1 else labels
    return labels


def _goes_by_name(index: "pd.Index", names: list[Hashable], argument: str) -> bool:
    """Whether the index of a Series names the samples, and does not just number its rows."""
    if index.tolist() == names:
        return False
    if index.has_duplicates:
        raise ValueError(f"{argument} names a sample twice; give each sample one value")
    if index.tolist() != list(range(len(index))) or set(map(str, names)) <= set(map(str, index)):
        return True
    if index.isin(names).any():
        raise ValueError(
            f"{argument} is numbered from 0 to {len(index) - 1:,}, and the samples have other numbers; index it by"
            " their names, or pass an array in their order"
        )
    return False


def _looked_up(given: Mapping[Hashable, object], names: list[Hashable]) -> np.ndarray:
    """The value for each name, or None. One reader gives a name as 7 and another as "7", so these match."""
    by_text = {str(name): value for name, value in given.items()}
    return np.fromiter((given.get(name, by_text.get(str(name))) for name in names), object)


def column_of(batch: Batch, given: object, argument: str, name: str) -> Column:
    """The values of an `argument` in the order of the samples. A mapping or a Series is matched to them by name."""
    names = sample_names(batch.names, batch.n_rows).tolist()
    categories = getattr(getattr(given, "dtype", None), "categories", None)
    if isinstance(given, str):
        raise ValueError(f"{argument} takes a value for each sample, not a name; pass the column, as table[{given!r}]")
    if is_pandas(given, "Series") and batch.names is not None and _goes_by_name(given.index, names, argument):
        given = dict(given.items())
    values = _looked_up(given, names) if isinstance(given, Mapping) else _labels(given)
    if values.shape != (len(names),):
        found = f"{len(values):,} labels" if values.ndim == 1 else f"shape {values.shape}"
        raise ValueError(f"{argument} has {found}, but there are {len(names):,} samples; give one for each sample")
    return Column(name, values, label_codes(values)[1], categories)


def _named_covariates(given: object, n_samples: int) -> list[tuple[Hashable, object]]:
    given = from_polars(given)
    if is_pandas(given, "DataFrame"):
        return list(given.items())
    if isinstance(given, Mapping):
        are_columns = all(isinstance(value, Mapping) or np.ndim(value) for value in given.values())
        return list(given.items()) if are_columns else [(1, given)]
    if isinstance(given, list | tuple) and all(np.ndim(part) for part in given) and len(given) != n_samples:
        return [(getattr(part, "name", None) or number, part) for number, part in enumerate(given, 1)]
    if (table := label_array(masked_as_none(given))).ndim == 2:
        return list(enumerate(table.T, 1))
    return [(getattr(given, "name", None) or 1, given)]


def covariates_of(batch: Batch, given: object) -> dict[str, Column]:
    """Each covariate by its name, or else by its number from 1."""
    named = [] if given is None else _named_covariates(given, batch.n_rows)
    columns = {str(name): column_of(batch, values, "covariates", f"covariate {name!r}") for name, values in named}
    if len(columns) < len(named):
        raise ValueError("two covariates have the same name")
    return columns


def covariate_matrix(covariates: Sequence[Column], rows: np.ndarray) -> np.ndarray:
    """For these `rows`, a column for each covariate that is a number, and one for each later level of the others."""
    matrix = np.empty((len(rows), 0))
    for covariate in covariates:
        if (values := covariate.numbers()) is not None:
            matrix = np.c_[matrix, values[rows]]
            continue
        level = np.unique(covariate.levels()[1][rows], return_inverse=True)[1]
        if level.max() > min(MAX_COVARIATES, len(rows) - 2):
            raise ValueError(
                f"{covariate.name} has {level.max() + 1:,} categories, which is too many; give a measurement or a"
                f" date as numbers, and use {option('subjects=')} for subjects"
            )
        matrix = np.c_[matrix, level[:, None] == np.arange(1, level.max() + 1)]
    if matrix.shape[1] > MAX_COVARIATES:
        raise ValueError(f"the covariates make {matrix.shape[1]:,} columns; the limit is {MAX_COVARIATES}")
    return matrix


def n_subjects(level: np.ndarray, subject: np.ndarray) -> np.ndarray:
    """How many subjects have each level, up to the highest."""
    return np.bincount(np.unique(np.c_[level, subject][level >= 0], axis=0)[:, 0])


def trend_hint(groups: Sequence[Hashable]) -> str:
    """The end of an error's message, if these groups may have been meant as a measurement."""
    are_numbers = all(_NUMBER.fullmatch(str(label)) for label in groups)
    return f". To test a trend, pass {option('numeric=True')}" if are_numbers and len(groups) > 2 else ""


def variable_of(column: Column, subject: np.ndarray, numeric: bool | None) -> tuple[tuple[Hashable, ...], np.ndarray]:
    """The groups in order, and each sample's position among them; or no groups, and each sample's number."""
    groups, level = column.levels()
    values = None if numeric is False else column.numbers()
    if numeric and values is None:
        raise ValueError(f"{option('numeric=True')} needs a number for each sample, not labels such as {groups[0]!r}")
    if values is not None and (numeric or np.sum(n_subjects(level, subject) == 1) >= _UNSHARED):
        return (), values
    if not 2 <= len(groups) <= MAX_GROUPS:
        raise ValueError(f"a comparison needs from 2 to {MAX_GROUPS} groups, not {len(groups):,}{trend_hint(groups)}")
    return groups, level
