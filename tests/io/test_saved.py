"""`save` and `load`."""

import dataclasses
import datetime as dt
import enum
import inspect
import json
import os
import re
import sys
import types
import typing
from collections.abc import Hashable
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from uuid import UUID
from zipfile import ZipFile
from zoneinfo import ZoneInfo

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

import jaxrel as jr
from jaxrel.io.saved.kinds import COMPOUNDS, field_names, record_classes, type_name
from tests.oracles.equality import assert_identical

pytestmark = pytest.mark.quick

ROME = ZoneInfo("Europe/Rome")
LABELS = [
    *("", "oak", "a\0", "\0", "é\n", "\ud800", "\ud83d\ude00", "\U0001f600", b"", b"\xff\0"),
    *(None, True, 0, -128, 128, 2**53 + 1, -(2**63), 2**63, -(10**5000)),
    *(1.0, -0.0, 0.1, np.nan, np.inf, -np.inf, 1j, Decimal("1.10"), Fraction(1, 3), UUID(int=7), Path("a/b")),
    *((), ("a", 1), (("a\0", None), (b"b",)), frozenset({1, "1"}), frozenset()),
    *(
        np.int8(1),
        np.uint64(2**64 - 1),
        np.float32(0.1),
        np.float64(np.nan),
        np.True_,
        np.str_("a\0"),
        np.bytes_(b"a\0"),
    ),
    *(
        np.datetime64("2026-01"),
        np.datetime64(1, "ns"),
        np.datetime64("NaT", "s"),
        np.timedelta64(3, "D"),
        np.ma.masked,
    ),
    *(dt.date.min, dt.datetime.max, dt.time(1, 2, 3, 4, dt.UTC), dt.timedelta(-1, 2, 3)),
    dt.datetime(2026, 10, 25, 2, 30, tzinfo=ROME, fold=1),
    dt.datetime(2026, 1, 1, tzinfo=dt.timezone(dt.timedelta(hours=-5), "EST")),
    *(pd.NA, pd.NaT, pd.Timestamp(1), pd.Timestamp("2026-01-01").as_unit("s"), pd.Timestamp(10**18 + 1, tz=ROME)),
    *(pd.Timedelta(1), pd.Timedelta(1, "s"), pd.Period("2026Q1"), pd.Interval(0.5, 1.0, "left")),
]
FIELD_VALUES = {
    np.ndarray: np.array([[0.5, np.nan], [np.inf, 2]]),
    np.ma.MaskedArray: np.ma.array([1, 2], mask=[False, True]),
    typing.Any: np.float64(0.5),
    object: ("a", 1),
    Hashable: ("a", 1),
    bool: True,
    int: 3,
    float: np.nan,
    str: "oak",
}


def objects(labels):
    return np.fromiter(labels, object, len(labels))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "result.v1"


@pytest.fixture
def round_trip(path):
    def check(result):
        jr.save(result, path)
        assert_identical(jr.load(path), result)

    return check


def example(hint, within=()):
    """A value of a field's type. `within` are the records that hold it, as one may hold others of its own kind."""
    origin = typing.get_origin(hint)
    parts = typing.get_args(hint)
    if origin in (typing.Union, types.UnionType):
        return example(parts[0], within)
    if origin is typing.Literal:
        return parts[0]
    if origin in (list, tuple):
        return origin(example(part, within) for part in parts if part is not ... and within.count(part) < 2)
    if origin is dict:
        return {example(parts[0], within): example(parts[1], within)}
    if hint in record_classes().values():
        hints = typing.get_type_hints(hint)
        return hint(**{name: example(hints[name], (*within, hint)) for name in field_names(hint)})
    assert hint in FIELD_VALUES, f"{within[-1].__name__} has a field of {hint}; add an example to FIELD_VALUES"
    return FIELD_VALUES[hint]


@pytest.mark.parametrize("name", record_classes())
def test_every_record_comes_back(round_trip, name):
    round_trip(example(record_classes()[name]))


def test_every_public_class_is_one_of_those_records():
    public = {name: getattr(jr, name) for name in jr.__all__ if inspect.isclass(getattr(jr, name))}
    assert len(public) > 30
    assert public == {name: record_classes().get(name) for name in public}


def test_tallies_alignments_and_spikes_come_back(round_trip, tmp_path):
    (tmp_path / "a.fasta").write_text(">a/3-4\nAC\n>b\nA-\n")
    (tmp_path / "a.csv").write_text("unit,time,trial\nx,0.5,1\ny,0.25,2\n")
    round_trip(jr.count(pd.DataFrame({"kind": ["a", "b", "a"], 7: [1, 2, 1]}), block_length=1, trials=[0, 0, 1]))
    round_trip(jr.count(pd.qcut(np.arange(8), 2)))
    round_trip(jr.read_alignment(tmp_path / "a.fasta", reference=0))
    round_trip(jr.read_spikes(tmp_path / "a.csv"))


def test_labels_come_back_alone_together_and_in_numbers(round_trip):
    for label in LABELS:
        round_trip([label, {"alone": label}, objects([label] * 101)])
    round_trip(objects(LABELS * 4).reshape(4, -1).T)
    round_trip([tuple(LABELS), {label: 1 for label in LABELS if label is not np.ma.masked and label is not pd.NA}])


def test_every_type_of_label_has_a_case():
    zones = {"datetime.timezone", "zoneinfo.ZoneInfo"}  # as parts of times
    assert {name for name in COMPOUNDS.keys() - {type_name(type(x)) for x in LABELS} if "Path" not in name} == zones


@pytest.mark.parametrize(
    "value",
    [
        np.array(1.5),
        np.zeros((0, 3), np.uint8),
        np.empty((2, 0), object),
        np.array(None, object),
        np.arange(6, dtype=">i2").reshape(2, 3).T[::-1],
        np.array(["a", "bc"]),
        np.array(["2026-01-01", "NaT"], "M8[D]"),
        np.array(["a\0", None], np.dtypes.StringDType(na_object=None)),
        np.ma.array([1, 2], np.int8),
        np.ma.array([1.0, 2.0], mask=[True, False], fill_value=-1),
        np.ma.array(objects(["a", 1]), mask=[True, False]),
        {"resolution": {}, ("a", 1): [np.ones(2), (np.zeros(1), np.ones(3))], "@": []},
        pd.Series([0.5, np.nan], ["a", "b"]),
        pd.Series(objects(["a", "b"]), pd.Index(["x", "y"], object, name="sample"), object, name=("n", 1)),
        pd.Series([1, 2], objects([("a", 1), ("b", 2)])),
        pd.Series([1, None], pd.MultiIndex.from_tuples([("a", 1), ("b", 2)], names=["site", None]), "Int8"),
        pd.Series([1, 2], pd.to_datetime(["2026-01-01", None]).as_unit("s").tz_localize(ROME)),
        pd.Series(pd.qcut([1, 2], 2), pd.PeriodIndex(["2025", "2026"], freq="Y")),
        pd.DataFrame(np.eye(2, dtype=int), ["a", "b"], ["x", "x"]),
        pd.DataFrame({"n": [1, 2], "name": ["a", None], 3: objects(["a", "b"])}, [0, 0]),
        pd.DataFrame(),
    ],
)
def test_arrays_numbers_and_tables_come_back(round_trip, value):
    round_trip(value)


def test_a_kernels_spectrum_comes_back_in_numpy(path):
    counts = np.array([1, 2], np.int32)
    jr.save(jr.Spectrum(jnp.asarray(counts), jnp.asarray(counts)), path)
    assert_identical(jr.load(path), jr.Spectrum(counts, counts))


def test_many_labels_take_few_arrays_and_little_room(path):
    labels = [("site", i) if i % 2 else f"w{i}" for i in range(50_000)]
    jr.save(objects(labels), path)
    assert jr.load(path).tolist() == labels
    assert path.stat().st_size < 16 * len(labels)
    with np.load(path) as arrays:
        assert len(arrays) < 10


def entries(path):
    with np.load(path, allow_pickle=False) as arrays:
        return dict(arrays)


def rewrite(path, old="", new="", **arrays):
    """Change the manifest's text or some arrays, with correct checksums."""
    stored = entries(path)
    text = stored["manifest"].item().decode()
    assert old in text
    with path.open("wb") as file:
        np.savez(file, **stored | {"manifest": text.replace(old, new).encode()} | arrays)


@pytest.fixture
def tally(path):
    result = jr.Tally(objects(["a\0", dt.datetime(2026, 1, 1, tzinfo=ROME)]), np.array([3, 1]), ("kind",))
    jr.save(result, path)
    return result


def test_numpy_alone_reads_the_one_file(path, tally):
    stored = entries(path)
    manifest = json.loads(stored["manifest"].item(), parse_constant=pytest.fail)
    assert (manifest["format"], manifest["version"], manifest["result"]["@"]) == ("jaxrel result", 1, "Tally")
    assert stored["result/counts"].tolist() == [3, 1]
    assert list(path.parent.iterdir()) == [path]


def test_a_missing_field_takes_its_default(path, tally):
    rewrite(path, '"columns": {"@": "tuple", "items": ["kind"]}, ', "")
    assert_identical(jr.load(path), dataclasses.replace(tally, columns=None))


class Colour(enum.StrEnum):
    RED = "red"


class Spectrum(typing.NamedTuple):
    """It has only the name of one of jaxrel's records."""

    frequency: int


@pytest.mark.parametrize("label", [Colour.RED, Spectrum(1), range(3), len, np.zeros(1, "i4,i4")[0]])
def test_a_label_that_cannot_be_stored_is_named_and_the_old_file_stays(path, tally, label):
    for labels in [label], ["a", ("b", label)] * 100:
        with pytest.raises(ValueError, match=f"cannot save.*{re.escape(repr(label))}, of type"):
            jr.save(jr.Tally(objects(labels), np.ones(len(labels), int)), path)
    assert_identical(jr.load(path), tally)


def test_a_failed_write_keeps_the_old_file(path, tally, monkeypatch):
    def fail(_):
        raise OSError("disk full")

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="disk full"):
        jr.save(np.ones(3), path)
    assert_identical(jr.load(path), tally)
    assert list(path.parent.iterdir()) == [path]
    with pytest.raises(ValueError, match="it is a folder"):
        jr.save(tally, path.parent)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version": 1', '"version": 2', "version 2 .* upgrade"),
        ("jaxrel result", "other", "not a result that jaxrel.save wrote"),
        ('"Tally"', '"this.Zen"', "'this.Zen', which this jaxrel does not know"),
        ('"Tally"', '"Tabular"', "'Tabular', which this jaxrel does not know"),
        ('"datetime.date"', '"this.Zen"', "'this.Zen', which this jaxrel does not know"),
        ('"series"', '"novelty"', "the field 'novelty' of Tally"),
        ("Europe/Rome", "this/Zen", "the time zone 'this/Zen'"),
        ('"counts": {"@": "array", "name": "result/counts"}, ', "", "damaged.*counts"),
        ('"result/counts"', '"other"', "damaged"),
        ('"shape": [2]', '"shape": [3]', "damaged"),
        ("}}", "}", "damaged"),
    ],
)
def test_a_file_can_name_only_what_jaxrel_knows(path, tally, old, new, cause):
    rewrite(path, old, new)
    with pytest.raises(ValueError, match=cause):
        jr.load(path)
    assert "this" not in sys.modules


@pytest.mark.parametrize(
    "arrays", [{"result/counts": objects([3, 1])}, {"result/states/items/columns/0/lengths": np.array([1], np.uint8)}]
)
def test_a_pickled_or_unfitting_array_is_refused(path, tally, arrays):
    assert arrays.keys() < entries(path).keys()
    rewrite(path, **arrays)
    with pytest.raises(ValueError, match="damaged"):
        jr.load(path)


def test_other_files_are_refused(path):
    with pytest.raises(FileNotFoundError):
        jr.load(path)
    writers = [
        lambda file: file.write(b""),
        lambda file: np.save(file, np.ones(2)),
        lambda file: np.savez(file, version=1),
        lambda file: np.savez(file, manifest=np.ones(2)),
        lambda file: ZipFile(file, "w").close(),
    ]
    for write in writers:
        with path.open("wb") as file:
            write(file)
        with pytest.raises(ValueError, match=r"not a result that jaxrel\.save wrote"):
            jr.load(path)


def test_no_damage_gives_a_wrong_result(path):
    result = jr.Spectrum(np.arange(3), np.arange(3))
    jr.save(result, path)
    whole = path.read_bytes()
    for place in range(0, len(whole), 7):
        path.write_bytes(whole[:place])
        with pytest.raises(ValueError, match=r"cut short|not a result"):
            jr.load(path)
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        with suppress(ValueError):  # some bytes, such as the dates, mean nothing
            assert_identical(jr.load(path), result)
