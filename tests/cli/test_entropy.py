import json
import math
import re
import subprocess
import sys
from collections import Counter

import pytest
from scipy.stats import entropy

from tests.oracles.spectra import reference
from tests.oracles.words import ascii_words


def test_entropy_gives_the_reference_in_either_unit(run, tmp_path):
    case = reference("entropies")["ordinary"]
    (tmp_path / "counts.txt").write_text("\n".join(map(str, case["counts"])))
    command = "entropy", tmp_path / "counts.txt", "--counts", "--n-states", 100, "-m", "nsb", "-m", "zhang"
    figures = json.loads(run(*command, "--json", "--bits")[1])
    assert figures["estimate"] * math.log(2) == pytest.approx(case["chao_wang_jost"])
    assert figures["estimates"] == pytest.approx({name: case[name] / math.log(2) for name in ("nsb", "zhang")})
    assert re.search(r"2\.7528 nats.*nsb +2\.8061", run(*command)[1], re.DOTALL)


def test_entropy_without_repeats_is_open_above(run, tmp_path):
    (tmp_path / "ids.txt").write_text("1\n2\n3\n")
    status, out, err = run("entropy", tmp_path / "ids.txt", "-m", "plugin")
    assert (status, err.count("no upper limit")) == (0, 1)
    assert "or more" in out
    assert json.loads(run("entropy", tmp_path / "ids.txt", "--json")[1])["high"] is None


def test_a_real_book_in_its_own_process(data):
    book = data("text/darwin_1228.txt")
    command = [sys.executable, "-m", "jaxrel", "entropy", book, "--words", "--json", "-m", "plugin"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    counts = list(Counter(ascii_words(book.read_text().split("***")[2])).values())
    assert json.loads(done.stdout)["estimates"]["plugin"] == pytest.approx(entropy(counts), abs=1e-12)
    assert re.fullmatch("note: left out Project Gutenberg's .*\n", done.stderr)


def test_bits_and_another_base_are_refused(run_small):
    assert run_small("entropy", "--bits", "--base", 10)[::2] == (
        1,
        "jaxrel: --bits means --base 2, so give only one of them\n",
    )
