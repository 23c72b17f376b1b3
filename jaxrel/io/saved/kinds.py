"""The records and the labels that a file may hold. A file's names are only ever looked up in these tables."""

import dataclasses
import datetime as dt
import pkgutil
import zoneinfo
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from functools import cache
from importlib import import_module
from operator import attrgetter, methodcaller
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple
from uuid import UUID

import numpy as np

from jaxrel import records

if TYPE_CHECKING:
    import pandas as pd


class Unsupported(ValueError):
    """What this jaxrel cannot save or load. The message only names it."""


def field_names(record: type) -> list[str]:
    """What a dataclass or a NamedTuple is built from; nothing for another class."""
    if dataclasses.is_dataclass(record):
        return [field.name for field in dataclasses.fields(record) if field.init]
    return list(getattr(record, "_fields", ()))


@cache
def record_classes() -> dict[str, type]:
    """Every record of `jaxrel.records`, by name."""
    modules = [import_module(found.name) for found in pkgutil.walk_packages(records.__path__, "jaxrel.records.")]
    return {
        member.__name__: member
        for module in modules
        for member in vars(module).values()
        if isinstance(member, type) and member.__module__ == module.__name__ and field_names(member)
    }


def type_name(kind: type) -> str:
    """A type's package and name, such as "pandas.Timestamp". It tells a type without importing its package."""
    return f"{kind.__module__.partition('.')[0]}.{kind.__name__}"


@cache
def pandas() -> ModuleType:
    """pandas, which only some files need."""
    return import_module("pandas")


class Compound(NamedTuple):
    """A type of label that is stored as simpler parts."""

    build: Callable[..., object]
    """From the parts, in their order."""
    parts: tuple[Callable[..., object], ...]
    """Each takes one part from a label."""


def _attributes(*names: str) -> tuple[Callable[..., object], ...]:
    return tuple(map(attrgetter, names))


def _constant(value: Callable[[], object]) -> Compound:
    return Compound(lambda _: value(), (lambda _: 0,))


def _fixed_zone(offset: dt.timedelta, name: str) -> dt.timezone:
    unnamed = dt.timezone(offset)
    return unnamed if unnamed.tzname(None) == name else dt.timezone(offset, name)


@cache
def _named_zone(key: str) -> zoneinfo.ZoneInfo:
    """Saving asks this too, so that no file is written that cannot be loaded."""
    if key not in zoneinfo.available_timezones():  # ZoneInfo would search files and packages for any other
        raise Unsupported(f"the time zone {key!r:.80}")
    return zoneinfo.ZoneInfo(key)


def _time(hour: int, minute: int, second: int, microsecond: int, zone: dt.tzinfo | None, fold: int) -> dt.time:
    return dt.time(hour, minute, second, microsecond, zone, fold=fold)


def _timestamp(instant: np.datetime64, zone: dt.tzinfo | None) -> "pd.Timestamp":
    if isinstance(zone, str):  # pandas would open a file of that name
        raise ValueError(f"{zone!r} is no time zone")
    return pandas().Timestamp(instant) if zone is None else pandas().Timestamp(instant, tz=dt.UTC).tz_convert(zone)


COMPOUNDS = {
    "builtins.NoneType": _constant(lambda: None),
    "numpy.MaskedConstant": _constant(lambda: np.ma.masked),
    "pandas.NAType": _constant(lambda: pandas().NA),
    "pandas.NaTType": _constant(lambda: pandas().NaT),
    "datetime.date": Compound(dt.date, _attributes("year", "month", "day")),
    "datetime.time": Compound(_time, _attributes("hour", "minute", "second", "microsecond", "tzinfo", "fold")),
    "datetime.datetime": Compound(dt.datetime.combine, (dt.datetime.date, dt.datetime.timetz)),
    "datetime.timedelta": Compound(dt.timedelta, _attributes("days", "seconds", "microseconds")),
    "datetime.timezone": Compound(_fixed_zone, (methodcaller("utcoffset", None), methodcaller("tzname", None))),
    "zoneinfo.ZoneInfo": Compound(_named_zone, (lambda zone: _named_zone(zone.key).key,)),
    "decimal.Decimal": Compound(Decimal, (str,)),
    "fractions.Fraction": Compound(Fraction, _attributes("numerator", "denominator")),
    "uuid.UUID": Compound(lambda raw: UUID(bytes=raw), _attributes("bytes")),
    "pathlib.PosixPath": Compound(Path, (str,)),
    "pathlib.WindowsPath": Compound(Path, (str,)),
    "numpy.str_": Compound(np.str_, (str.__str__,)),
    "numpy.bytes_": Compound(np.bytes_, (bytes.__bytes__,)),
    "pandas.Timestamp": Compound(_timestamp, _attributes("asm8", "tzinfo")),
    "pandas.Timedelta": Compound(lambda span: pandas().Timedelta(span), _attributes("asm8")),
    "pandas.Period": Compound(
        lambda ordinal, frequency: pandas().Period(ordinal=ordinal, freq=frequency), _attributes("ordinal", "freqstr")
    ),
    "pandas.Interval": Compound(lambda *parts: pandas().Interval(*parts), _attributes("left", "right", "closed")),
}
"""By `type_name`."""

NULLABLE_DTYPES = {
    *("str", "string", "boolean", "Float32", "Float64"),
    *(f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)),
}
"""Those of pandas' own dtypes that a file may name. The others must follow from the values."""
