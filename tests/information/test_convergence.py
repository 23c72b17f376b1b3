import json

import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import jensenshannon

import jaxrel as jr

TABLE = np.array([[0.3, 0.1, 0.1], [0.1, 0.2, 0.2]])
PAIR = [[0.5, 0.5, 0], [0.2, 0.5, 0.3]]


def plug_in(x, y):
    return sum(sign * stats.entropy(np.bincount(z)) for sign, z in ((1, x), (1, y), (-1, 3 * x + y)))


def test_estimators_of_information_share_their_samples():
    named, own, default = jr.convergence(TABLE, 400, ["plugin", plug_in, "coincidences"], quantity="information").rows
    assert named.truth == pytest.approx(stats.entropy(TABLE.ravel(), np.outer(TABLE.sum(1), TABLE.sum(0)).ravel()))
    assert (own.bias, own.rmse) == pytest.approx((named.bias, named.rmse))
    assert named.bias == pytest.approx(2 / 800, abs=3 * named.bias_se)
    assert (own.interval, default.interval) == ("spread", "own")
    assert default.coverage >= 0.88


def test_estimators_of_divergence_get_samples_of_both_sizes():
    estimators = {
        "plugin": "plugin",
        "scipy": lambda first, second: jensenshannon(first, second) ** 2,
        "sizes": lambda first, second: (second.sum() / first.sum(), 0, 1),
        "default": "shared_states",
    }
    result = jr.convergence(PAIR, 300, estimators, 20, quantity="divergence", size_ratio=3, base=2)
    named, own, sizes, default = result.rows
    assert named.truth == pytest.approx(jensenshannon(*PAIR, base=2) ** 2)
    assert own.bias == pytest.approx(named.bias)
    assert (sizes.truth + sizes.bias, sizes.coverage) == pytest.approx((3 / np.log(2), 1))
    assert abs(default.bias) < 4 * default.bias_se


def test_a_checkpoint_is_extended_but_not_for_another_function(tmp_path):
    def study(function, n, checkpoint=tmp_path / "run.npz"):
        return jr.convergence(TABLE, 50, {"mine": function}, n, quantity="information", checkpoint=checkpoint).rows

    study(plug_in, 5)
    assert study(plug_in, 9) == study(plug_in, 9, checkpoint=None)
    with pytest.raises(ValueError, match="other inputs"):
        study(lambda x, y: plug_in(x, y) + 1, 9)


@pytest.mark.parametrize(
    ("population", "options", "cause"),
    [
        ([0.5, 0.5], {"quantity": "information"}, "table of joint probabilities"),
        (TABLE, {"quantity": "divergence"}, "sum to 0.5"),
        ([0.5, 0.5], {"quantity": "divergence"}, "pair of vectors"),
        (TABLE, {"quantity": "information", "size_ratio": 2}, "only for divergence"),
        (TABLE, {"quantity": "information", "estimators": lambda x, y: x}, "one number"),
    ],
)
def test_bad_studies_are_refused(population, options, cause):
    with pytest.raises(ValueError, match=cause):
        jr.convergence(population, 50, **options)


def test_the_command_runs_the_users_own_estimator(run, tmp_path):
    (path := tmp_path / "mine.py").write_text("def n_classes(x, y):\n    return len(set(x))\n")
    command = "convergence", "--quantity", "information", "--classes", 3, "-p", "uniform:5", "-s", 200, "--samples", 3
    (row,) = json.loads(run(*command, "-e", f"{path}:n_classes", "--json")[1])["rows"]
    table = jr.populations.with_classes(np.full(5, 0.2), 3)
    assert table.sum(axis=0) == pytest.approx(0.2)
    assert row["truth"] == pytest.approx(stats.entropy(table.sum(axis=1)) - stats.entropy(table).mean())
    assert row["truth"] + row["bias"] == pytest.approx(3)
    assert "defines no function 'other'" in run(*command, "-e", f"{path}:other")[2]
