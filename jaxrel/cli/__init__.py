"""The `jaxrel` command. Each command imports what it needs inside its function, so `--help` loads no JAX."""

import atexit
import gc
import sys
from typing import Annotated

import typer

from jaxrel._options import in_shell
from jaxrel.cli.commands.analyze import analyze
from jaxrel.cli.commands.cluster import cluster
from jaxrel.cli.commands.compare import compare
from jaxrel.cli.commands.contacts import contacts
from jaxrel.cli.commands.convergence import convergence
from jaxrel.cli.commands.entropy import entropy
from jaxrel.cli.commands.frontier import frontier
from jaxrel.cli.commands.multiscale import multiscale
from jaxrel.cli.commands.network import network
from jaxrel.cli.commands.powerlaw import powerlaw
from jaxrel.cli.commands.rarefy import rarefy
from jaxrel.cli.commands.select import select
from jaxrel.cli.notes import Journal, keeping
from jaxrel.cli.options import until_exit

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    analyze,
    entropy,
    rarefy,
    compare,
    powerlaw,
    select,
    cluster,
    multiscale,
    network,
    contacts,
    convergence,
    frontier,
):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"jaxrel {version('jaxrel')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", help="Print the version.", callback=_print_version)] = False,
) -> None:
    """Tell what a sparse sample can resolve."""


def main(arguments: list[str] | None = None) -> None:
    """Run a command. Bad input ends with one line on stderr and status 1."""
    if arguments is None:  # the process is ours
        # Importing and tracing make many objects that all stay alive, and searching them takes a fifth of a short run.
        gc.set_threshold(1_000_000)
        atexit.register(gc.freeze)
    journal = Journal(sys.argv[1:] if arguments is None else arguments)
    try:
        with in_shell(), keeping(journal), until_exit:
            app(arguments, prog_name="jaxrel")
    except (ValueError, OSError, ModuleNotFoundError) as error:
        journal.notes.clear()
        cause = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else error
        print(f"jaxrel: {cause}", file=sys.stderr)
        raise SystemExit(1) from None
    finally:
        for note in journal.notes:
            print(f"note: {note}", file=sys.stderr)
