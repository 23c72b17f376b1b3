import pytest

from jaxrel.cli.notes import Journal

pytestmark = pytest.mark.quick


@pytest.fixture
def journal():
    journal = Journal(["rarefy", "max_gaps"])
    names = "size", "missing", "header", "n_states", "max_gaps"
    journal.flags = {name: f"--{name.replace('_', '-')}" for name in names} | {"n_resamples": "--resamples"}
    return journal


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("n_resamples must be 1 or more", "--resamples must be 1 or more"),
        ("a sample's values need 9 GiB. Lower n_resamples.", "a sample's values need 9 GiB. Lower --resamples."),
        ("choose from hill_0, n_states; or set n_states", "choose from hill_0, n_states; or set --n-states"),
        ("lower --n-resamples", "lower --resamples"),
        ("size is 9; lower the size", "--size is 9; lower the size"),
        ('pass missing="drop" or header=False', "pass --missing drop or --no-header"),
    ],
)
def test_arguments_become_flags(journal, message, expected):
    assert journal.with_flags(message) == expected


@pytest.mark.parametrize(
    "message",
    [
        "missing values in a sample whose size is 3",
        "n_runs must be 1 or more",
        "there is no column 'n_states' or \"the n_states\"",
        "data/n_states and n_states.csv are empty",
        "max_gaps is empty",
        "name the column, one of unit, n_states",
        "--n-states is 3",
    ],
)
def test_english_and_the_users_own_words_stay(journal, message):
    assert journal.with_flags(message) == message


@pytest.mark.parametrize(
    ("command", "flag", "value"),
    [
        ("entropy", "--n-states", 0),
        ("entropy", "--level", 2),
        ("rarefy", "--resamples", 0),
        ("rarefy", "--size", 2.5),
        ("compare", "--permutations", 0),
        ("compare", "--coverage", "all"),
        ("powerlaw", "--minimum", 0),
        ("select", "--runs", 0),
        ("select", "--null", -1),
        ("select", "--subsamples", -1),
        ("multiscale", "--null", -1),
        ("multiscale", "--tick", -1),
        ("network", "--hidden", -1),
        ("network", "--max-iterations", 0),
        ("contacts", "--select", 0),
        ("contacts", "--min-separation", -1),
        ("convergence", "--samples", 0),
        ("convergence", "--seed", -1),
        ("frontier", "--mu", 1e9),
    ],
)
def test_an_error_names_the_flag_that_was_typed(run_small, command, flag, value):
    status, _, err = run_small(command, flag, value)
    assert status == 1
    assert err.startswith(f"jaxrel: {flag} must")
