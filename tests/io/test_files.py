"""Every command that reads a table, on every form of file, and the report that it writes."""

import gzip
import json
import os
import re
import shutil
import subprocess
import sys
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

import jaxrel as jr
from jaxrel.cli import app

ODD = "<b>$x_^$é"  # markup, mathematics that does not parse, and an accent


class Case(NamedTuple):
    frame: pd.DataFrame
    options: str


@cache
def cases():
    rng = np.random.default_rng(0)
    names = [ODD, "=1+1", "wren", "owl", "kite", "jay"]
    counts = pd.DataFrame(rng.zipf(1.5, (40, 4)).clip(1, 900), columns=names[:4])
    counts.iloc[0] = 1234, 2345, 1111, 3000
    counts.insert(0, "species", [f"sp {i}" for i in range(40)])
    by_site = counts.set_index("species").T.rename_axis("site").reset_index().assign(soil=[ODD, ODD, "clay", "clay"])
    seen = pd.DataFrame(
        {"bird": rng.choice(names, 60, p=[0.5, 0.2, 0.1, 0.1, 0.05, 0.05]), "day": rng.integers(1, 4, 60)}
    )
    series = rng.normal(size=(30, 2))[:, [0, 0, 1, 1]] + rng.normal(size=(30, 4)) / 2
    spikes = pd.DataFrame({"unit": rng.choice(names[:2], 80), "time": rng.uniform(0, 2000, 80).round(2)})
    return {
        "analyze": Case(seen, "--column bird --resamples 0"),
        # A table of one sample takes the route of many, and the programs that the case above has compiled.
        "analyze --counts": Case(by_site.drop(columns="soil").head(1), "--samples rows --resamples 0"),
        "entropy": Case(seen, "--column bird"),
        "powerlaw": Case(counts[["species", "wren"]], "--resamples 0"),
        "rarefy": Case(counts, "-s hill_1 --resamples 4"),
        "compare": Case(by_site, "--group soil -s hill_1 --resamples 4"),
        "select": Case(seen.assign(**{ODD: rng.integers(0, 2, 60)}), "-n 2 --runs 2"),
        "cluster": Case(pd.DataFrame((900 * series).round(2), columns=names[:4]), ""),
        "multiscale": Case(spikes, "--null 0"),
        "network": Case(pd.DataFrame(rng.integers(0, 2, (60, 3)), columns=names[:3]), ""),
    }


def grouped(frame):
    return frame.map(lambda x: f"{x:,}" if isinstance(x, int | float) else x)


def workbook(frame, path):
    with pd.ExcelWriter(path, engine="openpyxl") as book:
        frame.to_excel(book, sheet_name="data", index=False, startrow=2)
        book.sheets["data"]["A1"] = "Survey of 2026"
        for row in book.sheets["data"].iter_rows():
            for cell in row:
                cell.data_type = "s" if cell.data_type == "f" else cell.data_type
        book.book.create_sheet("empty")


def records(frame):
    return np.rec.fromarrays([np.array(column.tolist()) for _, column in frame.items()], names=list(frame))


def text(frame, **options):
    return frame.to_csv(index=False, **options)


FORMS = {
    "tabs.tsv": lambda x, path: path.write_text(text(x, sep="\t"), "utf-8"),
    "european.csv": lambda x, path: path.write_text(text(x, sep=";", decimal=","), "cp1252"),
    "excel_unicode.txt": lambda x, path: path.write_text(text(x, sep="\t", lineterminator="\r\n"), "utf-16"),
    "marked.csv": lambda x, path: path.write_text(text(x, lineterminator="\r\n"), "utf-8-sig"),
    "declared.csv": lambda x, path: path.write_text("sep=|\n" + text(x, sep="|"), "utf-8"),
    "blank_rows.csv": lambda x, path: path.write_text(text(x).replace("\n", "\n\n,\n", 3) + "\n\n", "utf-8"),
    "title.csv": lambda x, path: path.write_text("Survey of 2026\n\n" + text(x), "utf-8"),
    "spaces.csv": lambda x, path: path.write_text(text(x.rename(columns=" {} ".format)), "utf-8"),
    "capitals.csv": lambda x, path: path.write_text(
        text(x.rename(columns=lambda k: k.upper() if k in ("bird", "species", "site", "soil", "unit", "time") else k)),
        "utf-8",
    ),
    "thousands.csv": lambda x, path: path.write_text(text(grouped(x)), "utf-8"),
    "packed.csv.gz": lambda x, path: path.write_bytes(gzip.compress(text(x).encode())),
    "book.xlsx": workbook,
    "columns.parquet": lambda x, path: x.to_parquet(path),
    "records.npy": lambda x, path: np.save(path, records(x)),
    "vectors.npz": lambda x, path: np.savez(path, **{name: records(x)[name] for name in x}),
}


def figures(run, command, path, *more):
    status, out, err = run(*command.split(), path, *cases()[command].options.split(), "--json", *more)
    assert status == 0, err
    return json.loads(out.replace("BIRD", "bird"))


@pytest.fixture(autouse=True)
def without_the_frontier(monkeypatch):
    """Its picture holds nothing from the file, and is slow to compile."""
    monkeypatch.setattr(jr.plot, "relevance_plane", lambda *_, **__: None)


@pytest.fixture
def clean(command, tmp_path):
    (tmp_path / "clean.csv").write_text(text(cases()[command].frame), "utf-8")
    return tmp_path / "clean.csv"


@pytest.mark.parametrize("command", cases())
def test_every_form_gives_the_clean_files_result(run, command, clean, tmp_path, monkeypatch):
    expected = figures(run, command, clean)
    for name, write in FORMS.items():
        write(cases()[command].frame, tmp_path / name)
        assert figures(run, command, tmp_path / name) == expected, name
    with (tmp_path / "packed.csv.gz").open() as piped:
        monkeypatch.setattr(sys, "stdin", piped)
        assert figures(run, command, "-") == expected


@pytest.mark.parametrize("command", cases())
def test_several_sheets_need_a_choice(run, command, clean, tmp_path):
    frame = cases()[command].frame
    with pd.ExcelWriter(tmp_path / "two.xlsx", engine="openpyxl") as book:
        frame.head(2).to_excel(book, sheet_name="notes")
        frame.replace("=1+1", "2").rename(columns={"=1+1": "two"}).to_excel(book, sheet_name="Data", index=False)
    status, _, err = run(*command.split(), tmp_path / "two.xlsx", *cases()[command].options.split())
    assert status == 1
    assert "'notes', 'Data'; choose one with --sheet" in err
    assert figures(run, command, tmp_path / "two.xlsx", "--sheet", "data").keys() == figures(run, command, clean).keys()


@pytest.mark.parametrize("command", cases())
def test_the_report_is_whole_and_keeps_labels_as_text(run, command, clean, tmp_path):
    figures(run, command, clean, "--report", tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "<b>" not in page
    assert ("&lt;b&gt;$x_^$é" in page) == (command not in ("entropy", "powerlaw"))
    assert {source[:22] for source in re.findall(r'(?:src|href)="([^"]*)', page)} == {"data:image/png;base64,"}
    assert f"jaxrel {command}" in page
    assert "<figcaption></figcaption>" not in page
    status, _, err = run(*command.split(), clean, *cases()[command].options.split(), "--report", clean)
    assert status == 1
    assert "would overwrite" in err


@pytest.mark.parametrize("command", ["analyze"])
def test_the_report_fits_a_wide_and_a_narrow_browser(run, command, clean, tmp_path):
    if not (browser := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs chromium on the PATH")
    from playwright.sync_api import sync_playwright

    run("analyze", clean, "--report", tmp_path / "r.html", "--resamples", 0)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser).new_page()
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "r.html").as_uri())
        for width, side_by_side in (1280, True), (360, False):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            first, second = (image.bounding_box() for image in page.locator("img").all()[:2])
            assert (first["y"] == second["y"]) == side_by_side
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 500)")
        assert ODD in page.locator("table").first.inner_text()
    assert [url for url in requests if not url.startswith("data:")] == [(tmp_path / "r.html").as_uri()]


def test_standard_input_is_not_overwritten(run, tmp_path, monkeypatch):
    (tmp_path / "in.csv").write_text("3\n1\n")
    with (tmp_path / "in.csv").open() as piped:
        monkeypatch.setattr(sys, "stdin", piped)
        assert "would overwrite" in run("analyze", "-", "--counts", "--output", tmp_path / "in.csv")[2]


def test_help_has_an_example_of_every_command_and_loads_no_jax(run):
    for command in app.registered_commands:
        name = command.callback.__name__
        assert re.search(f"Examples:\n +jaxrel {name} ", run(name, "--help")[1])
    script = "import sys, atexit; atexit.register(lambda: print('jax' in sys.modules)); import jaxrel.__main__"
    assert subprocess.check_output([sys.executable, "-c", script, "--help"], env=os.environ).endswith(b"False\n")
