import json
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.optimize import minimize
from scipy.special import log_softmax

import jaxrel as jr
from jaxrel.analysis.inputs.alignments import encode
from tests.oracles.couplings import mean_field_scores
from tests.oracles.networks import contact_precision

RNG = np.random.default_rng(0)
CODES = RNG.integers(0, 21, (500, 10))
CODES[:, 8] = np.where(RNG.random(500) < 0.7, (3 * CODES[:, 1] + 2) % 20 + 1, CODES[:, 8])
CODES[400:, 1:] = CODES[:100, 1:]  # near-duplicates, for the weights
SEQUENCES = ["".join(row) for row in np.array(list("-ACDEFGHIKLMNPQRSTVWY"))[CODES]]


@pytest.mark.quick
def test_mean_field_equals_the_plain_steps():
    result = jr.direct_couplings(SEQUENCES)
    np.testing.assert_allclose(result.scores, mean_field_scores(CODES), atol=1e-10)
    assert result.effective_sequences == pytest.approx(400)
    assert result.to_frame().iloc[0][["position_1", "position_2"]].tolist() == [2, 9]
    assert (len(result.to_frame()), len(result.to_frame(min_separation=1))) == (15, 45)


def test_mean_field_on_enough_columns_to_invert_in_strips():
    codes = np.random.default_rng(1).integers(0, 21, (200, 30))
    result = jr.direct_couplings(codes, alphabet="-ACDEFGHIKLMNPQRSTVWY", weights=np.ones(200))
    np.testing.assert_allclose(result.scores, mean_field_scores(codes), atol=1e-10)


def test_mean_field_fields_reproduce_the_frequencies():
    result = jr.direct_couplings(SEQUENCES, weights=np.ones(500))
    single = np.eye(21)[CODES].mean(axis=0) / 2 + 1 / 42
    logits = result.fields + np.einsum("ijab,jb->ia", result.couplings, single)
    np.testing.assert_allclose(log_softmax(logits, axis=1), np.log(single), atol=1e-9)
    np.testing.assert_allclose(result.couplings.sum(axis=3), 0, atol=1e-9)


def test_other_spellings_of_the_same_alignment():
    expected = jr.direct_couplings(SEQUENCES).scores
    small = [row.lower().replace("-", ".") for row in SEQUENCES]
    for data in (small, [row.replace("-", "X") for row in SEQUENCES], pd.DataFrame(map(list, SEQUENCES))):
        np.testing.assert_array_equal(jr.direct_couplings(data).scores, expected)


def test_states_take_the_letters_of_a_given_alphabet():
    result = jr.direct_couplings((CODES + 20) % 21, alphabet="ACDEFGHIKLMNPQRSTVWY-")
    np.testing.assert_allclose(result.scores, mean_field_scores(CODES), atol=1e-10)
    with pytest.raises(ValueError, match="state 20, but the alphabet has only 4"):
        jr.direct_couplings(CODES, alphabet="ACGU")


def test_ambiguous_nucleotides_are_gaps_and_not_amino_acids():
    codes, alphabet = encode(np.frombuffer(b"R" + b"ACGT" * 5, np.uint8)[CODES], alphabet=None)
    assert alphabet == "-ACGT"
    np.testing.assert_array_equal(codes, np.r_[0, [1, 2, 3, 4] * 5][CODES])


def test_columns_that_never_vary_are_no_contacts():
    varying = np.random.default_rng(1).integers(0, 21, (500, 7))
    codes = np.c_[np.tile([2, 0], (500, 1)), varying, np.full(500, 2)]
    result = jr.direct_couplings(codes, alphabet="-ACDEFGHIKLMNPQRSTVWY", weights=np.ones(500))
    np.testing.assert_allclose(result.scores, np.pad(mean_field_scores(varying, identity=1), (2, 1)), atol=1e-10)


def test_positions_survive_a_frame_and_must_match_a_selection():
    letters = np.frombuffer("".join(SEQUENCES).encode(), np.uint8).reshape(500, 10)
    alignment = jr.Alignment(np.arange(500), letters, np.arange(10, 110, 10))
    pairs = jr.direct_couplings(alignment.to_frame()).to_frame()
    assert (len(pairs), *pairs.loc[0, ["position_1", "position_2"]]) == (45, 20, 90)
    selection = Mock(jr.Selection, names=alignment.positions[:9], gap_share=np.zeros(9), best=np.array([1, 8]))
    with pytest.raises(ValueError, match="other positions"):
        jr.direct_couplings(alignment.take(columns=slice(1, 10)), columns=selection)


def test_a_frame_of_states_keeps_the_numbers_of_its_columns():
    result = jr.direct_couplings(pd.DataFrame(CODES, columns=range(10, 110, 10)), alphabet="-ACDEFGHIKLMNPQRSTVWY")
    assert "best_pairs=[(20, 90), " in repr(result)
    assert len(result.to_frame()) == 45


def test_the_names_of_columns_reach_the_frame_the_summary_and_the_map():
    result = jr.direct_couplings(pd.DataFrame(map(list, SEQUENCES), columns=list("abcdefghij")))
    assert result.to_frame().loc[0, ["position_1", "name_1", "name_2"]].tolist() == [2, "b", "i"]
    assert "best_pairs=[('b', 'i'), " in repr(result)
    ax = result.plot(Figure().add_subplot(), top=1)
    assert [label.get_text() for label in ax.get_xticklabels()] == list("abcdefghij")
    assert ax.collections[0].get_offsets().tolist() == [[2, 9]]
    assert ax.images[0].get_array()[1, 8] == result.scores[1, 8]


def test_the_weights_obey_progress(capsys, monkeypatch):
    monkeypatch.setattr("jaxrel.runtime.progress.DELAY_SECONDS", 0)
    jr.direct_couplings(SEQUENCES, progress=True)
    assert "weights" in capsys.readouterr().err


def test_pseudolikelihood_is_maximised():
    codes = np.tile(CODES[:, [1, 8, 3]] % 3, (12, 1))
    weights = np.random.default_rng(1).random(6000) / 12
    upper = np.triu(np.ones((3, 3)), 1)[:, :, None, None]
    rows, row = np.unique(codes, axis=0, return_inverse=True)
    seen, totals = np.eye(3)[rows], np.bincount(row, weights)

    def conditionals(couplings, fields):
        return log_softmax(fields + np.einsum("ijab,sjb->sia", couplings, seen), axis=2)

    def unpack(x):
        half = x[9:].reshape(3, 3, 3, 3) * upper
        return half + half.transpose(1, 0, 3, 2), x[:9].reshape(3, 3)

    def cost(x):
        return 0.01 * x[:9] @ x[:9] + 0.4 * x[9:] @ x[9:] - totals @ (seen * conditionals(*unpack(x))).sum(axis=(1, 2))

    result = jr.direct_couplings(codes, "pseudolikelihood", weights=weights)
    best = minimize(cost, np.zeros(90), method="L-BFGS-B", tol=1e-11).x
    np.testing.assert_allclose(conditionals(result.couplings, result.fields), conditionals(*unpack(best)), atol=5e-3)
    assert (result.alphabet, result.converged) == ("012", True)


def test_positions_survive_filtering_and_choosing(run, tmp_path):
    """Two gappy columns are dropped, and a gap in the reference leaves a third without a number."""
    rows = ["AAAAAAAAAAAA-", *(f"{row[:4]}--{row[4:]}C" for row in SEQUENCES[1:])]
    (source := tmp_path / "family.fasta").write_text("".join(f">s{i}/101-112\n{row}\n" for i, row in enumerate(rows)))
    options = "--reference", "s0", "--max-gaps", 0.5, "--output", tmp_path / "pairs.csv", "--plot", tmp_path / "map.svg"
    status, out, _ = run("contacts", source, "--json", *options)
    best = json.loads(out)["pairs"][0]
    assert (status, best["position_1"], best["residue_1"], best["position_2"]) == (0, 102, "A", 111)
    assert pd.read_csv(tmp_path / "pairs.csv").eval("position_2 - position_1").min() == 5
    assert "A102 - A111" in run("contacts", source, *options[:4])[1]
    chosen = jr.direct_couplings(jr.read_alignment(source, reference="s0"), columns=[10, 0, 1, 2, 3, 6, 7, 8, 9, 11])
    assert chosen.to_frame().iloc[0][["position_1", "position_2"]].tolist() == [102, 111]
    ax = jr.plot.contact_map(chosen, Figure().add_subplot(), top=3, contacts=[(111, 102)])
    assert [text.get_text() for text in ax.get_legend().get_texts()][1:] == ["right: 1", "wrong: 2"]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (["ACD", "AC"], {}, "differ in length"),
        (["ACD", "ACD"], {}, "all the same"),
        (["A", "C"], {}, "two columns"),
        (["BZJ", "ZZB"], {}, "outside the alphabet"),
        (np.eye(3) / 2, {}, "list of strings"),
        (SEQUENCES, {"columns": [0, 10]}, "indices from 0 to 9"),
        (SEQUENCES, {"weights": [1]}, "500 finite numbers"),
        (SEQUENCES, {"pseudocount": 0}, "pseudocount"),
        (["W" * 2000, "Y" * 2000], {}, "2,000 columns would need .* GiB; the limit is 1,000"),
    ],
)
def test_bad_input_is_refused(data, options, message):
    with pytest.raises(ValueError, match=message):
        jr.direct_couplings(data, **options)


def test_contacts_of_the_kunitz_domain(data):
    result = jr.direct_couplings(jr.read_alignment(data("proteins/PF00014_mgap6.fasta.gz")))
    assert result.effective_sequences == pytest.approx(4363.9, abs=0.05)  # as plmc gives
    assert contact_precision(result, data("proteins/PF00014_struct.dat"), 53) >= 0.96
    assert contact_precision(result, data("proteins/PF00014_struct.dat"), 106) >= 0.80
