from dataclasses import replace

import numpy as np
from matplotlib.figure import Figure

import jaxrel as jr


def test_an_alignment_is_drawn_as_the_shares_of_residues_and_gaps():
    letters = np.frombuffer(b"".join([b"AC-", b"AC-", b"AW-", b"A--"]), np.uint8).reshape(4, 3)
    alignment = jr.Alignment(np.arange(4), letters, positions=np.array([11, 12, 15]))
    ax = jr.plot.alignment(alignment, Figure().add_subplot())
    conserved, gaps = ax.containers
    assert [bar.get_center()[0] for bar in conserved] == [11, 12, 15]
    assert (conserved.datavalues.tolist(), gaps.datavalues.tolist()) == ([1, 0.5, 0], [0, -0.25, -1])
    assert [label.get_text() for label in ax.get_xticklabels()] == ["A11", "C12", "-15"]
    ax = replace(alignment, reference="third", reference_letters=letters[2]).plot(Figure().add_subplot())
    assert (ax.containers[0].datavalues[1], ax.get_xlabel()) == (0.25, "position in third")
