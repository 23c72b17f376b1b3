"""Draw and count the ratios in the table of `docs/benchmarks.md`: `python tools/ratios.py`."""

import io
import re
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from pictures import DOCS, save_small

AIM = 2
_LIMITS = 0.04, 150
_LONGEST_LABEL = 50


class Row(NamedTuple):
    """A job, and how many times longer its baseline takes."""

    name: str
    small_first: float
    small_warm: float
    large_first: float
    large_warm: float


def published() -> list[Row]:
    """The jobs that have a baseline, fastest first."""
    lines = re.findall(r"(?m)^\| (`.*?) \|(.*)$", (DOCS / "benchmarks.md").read_text("utf-8"))
    found = [(name, re.findall(r"s, <?([\d.]+)x", cells)) for name, cells in lines]
    rows = [Row(name, *map(float, ratios)) for name, ratios in found if len(ratios) == 4]
    return sorted(rows, key=lambda row: -row.large_warm)


def _label(name: str) -> str:
    plain = name.replace("`", "")
    return plain if len(plain) <= _LONGEST_LABEL else f"{plain[: _LONGEST_LABEL - 1]}…"


def _draw(rows: list[Row], ax: Axes) -> None:
    ratios = np.array([row.large_warm for row in rows])
    colours = np.select([ratios >= AIM, ratios >= 1], ["tab:blue", "tab:gray"], "tab:red")
    bars = ax.barh(np.arange(len(rows)), np.clip(ratios, *_LIMITS) - 1, left=1, color=colours)
    ax.bar_label(bars, [f"{ratio:g}" for ratio in ratios], fontsize=7, padding=2)
    ax.axvline(1, color="black", linewidth=0.8)
    ax.axvline(AIM, color="black", linewidth=0.8, linestyle=":")
    ax.set(xscale="log", xlim=(_LIMITS[0] / 3, _LIMITS[1] * 4), ylim=(len(rows), -1))
    ax.set_xticks([0.1, 1, AIM, 10, 100], ["0.1", "1", str(AIM), "10", "100"])
    ax.set_yticks(np.arange(len(rows)), [_label(row.name) for row in rows], fontsize=7)
    ax.set_xlabel("the baseline's time over jaxrel's")


def main() -> None:
    rows = published()
    figure = Figure((12, 0.085 * len(rows) + 1), layout="constrained")
    half = -(-len(rows) // 2)
    for part, ax in zip((rows[:half], rows[half:]), figure.subplots(1, 2), strict=True):
        _draw(part, ax)
    figure.suptitle("Warm, on large inputs, on two CPU cores")
    png = io.BytesIO()
    figure.savefig(png, format="png")
    save_small(png.getvalue(), DOCS / "benchmarks.png")
    print(f"| Of {len(rows)} jobs | At least {AIM}x | From 1x to {AIM}x | Slower | Median |\n|---|--:|--:|--:|--:|")
    for field in reversed(Row._fields[1:]):
        ratios = np.array([getattr(row, field) for row in rows])
        slower, between, fast = np.histogram(ratios, [0, 1, AIM, np.inf])[0]
        print(f"| {field.replace('_', ', ')} | {fast} | {between} | {slower} | {np.median(ratios):.2g}x |")


if __name__ == "__main__":
    main()
