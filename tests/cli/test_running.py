from itertools import combinations, product

import pytest
import typer

from jaxrel.cli import app
from tests.cli.samples import COMMANDS, FILES, LABELS

WRITTEN = "--output", "--states", "--plot", "--report", "--checkpoint"
FLAGS = {
    name: [flag for option in command.params for flag in option.opts]
    for name, command in typer.main.get_command(app).commands.items()
}

pytestmark = pytest.mark.quick


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--counts"], "line 1"),
        (["--column", "kind"], "no column 'kind'"),
        (["--words", "--counts"], "--words"),
        (["--prior", "-1"], "--prior must"),
        (["--resamples", "-1"], ": --resamples must"),
        (["--base", "1"], "--base must be a number above 1"),
        (["--base", "bits"], "--base must be a number above 1"),
        (["--block-length", "often"], "--block-length must"),
        (["--counts", "--block-length", "0"], "counts have no order"),
        (["--encoding", "klingon"], "klingon"),
        (["--output", "{file}"], "overwrite"),
        (["--output", "{file}/no/such.csv"], "no such folder"),
        (["--plot", "{file}.doc"], ".png"),
    ],
)
def test_bad_input_is_one_line_and_a_failure(run, labels, options, cause):
    status, out, err = run("analyze", labels, *(option.format(file=labels) for option in options))
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert cause in err
    assert labels.read_text() == "\n".join(LABELS)


def test_a_missing_file_is_named(run, tmp_path):
    assert run("analyze", tmp_path / "gone.txt")[::2] == (
        1,
        f"jaxrel: {tmp_path / 'gone.txt'}: No such file or directory\n",
    )


@pytest.mark.parametrize("command", FLAGS)
def test_no_written_file_may_be_the_input_or_another_output(run_small, folder, command):
    written = [flag for flag in WRITTEN if flag in FLAGS[command]]
    source = COMMANDS[command].split()[0]
    clashes = [[first, "same.png", second, folder / "same.png"] for first, second in combinations(written, 2)]
    clashes += [[flag, folder / source] for flag in written if source in FILES]
    for options in clashes:
        status, _, err = run_small(command, *options)
        assert (status, "would overwrite" in err) == (1, True), options
    assert {path.name: path.read_text() for path in folder.iterdir()} == FILES


@pytest.mark.parametrize("command", FLAGS)
def test_a_file_that_cannot_be_written_is_refused_before_the_input_is_read(run_small, folder, command):
    for name in FILES:
        (folder / name).unlink()
    (folder / "loop.png").symlink_to("loop.png")
    for flag, name in product(set(WRITTEN) & set(FLAGS[command]), ["x" * 300 + ".png", "loop.png", "gone/a.png"]):
        status, _, err = run_small(command, flag, name)
        assert (status, err.startswith(f"jaxrel: cannot write {name}: ")) == (1, True), err
    assert [path.name for path in folder.iterdir()] == ["loop.png"]


@pytest.mark.parametrize(
    ("command", "options"), [("compare", ["--metadata", "table.csv"]), ("multiscale", ["table.csv"])]
)
def test_a_checkpoint_may_not_be_a_second_input(run_small, command, options):
    assert "would overwrite table.csv" in run_small(command, "--checkpoint", "table.csv", *options)[2]


def test_a_wrong_choice_lists_the_right_ones(run_small):
    status, _, err = run_small("select", "--partition", "best")
    assert status == 2
    assert "'--partition': 'best' is not one of frequency, optimal, both" in err
