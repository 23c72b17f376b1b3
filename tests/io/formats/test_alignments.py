import json

import pytest

import jaxrel as jr


def test_a_sequence_on_each_line(files):
    assert jr.read_alignment(files / "family.aln").letters.tobytes().decode() == "".join(
        (files / "family.aln").read_text().split()
    )
    assert jr.read_alignment(files / "family.aln").letters.shape == (5, 8)


@pytest.mark.parametrize(
    ("options", "numbering", "pair"),
    [
        ([], "the match columns from 1, not counting insertions", [1, 7]),
        (["--reference", "seq05"], "the residues of seq05", [4, 10]),
    ],
)
def test_contacts_and_select_say_what_their_positions_count(run, files, options, numbering, pair):
    for command in ["contacts"], ["select", "-n", 1, "--runs", 2]:
        assert f"numbered by {numbering}" in " ".join(run(*command, files / "hairpin.sto", *options)[1].split())
    found = json.loads(run("contacts", files / "hairpin.sto", "--json", *options)[1])
    assert [found["pairs"][0]["position_1"], found["pairs"][0]["position_2"]] == pair
    assert found["numbering"] == numbering
    found = json.loads(run(*command, files / "hairpin.sto", "--json", *options)[1])
    assert [site["column"] for site in found["columns"]] == list(range(pair[0], pair[1] + 1))
    assert found["numbering"] == numbering
