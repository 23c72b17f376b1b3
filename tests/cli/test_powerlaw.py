import json
import re

import pytest


def test_powerlaw_fits_values_or_counts_of_rows(run, tmp_path):
    values = [1] * 8 + [2, 2, 3, 7]
    (tmp_path / "values.txt").write_text("\n".join(map(str, [*values, 0])))
    (tmp_path / "rows.txt").write_text("".join(f"s{i}\n" * n for i, n in enumerate(values)))
    options = "--minimum", 1, "--resamples", 20
    figures = json.loads(run("powerlaw", tmp_path / "rows.txt", "--observations", "--json", *options)[1])
    assert figures["exponent"] == pytest.approx(2.305, abs=5e-4)
    out = run("powerlaw", tmp_path / "values.txt", *options, "--plot", tmp_path / "out.pdf")[1]
    assert re.search(rf"{figures['exponent']:.4f}.*Zeros left out +1.*{figures['p_value']:.3f}", out, re.DOTALL)
