"""The `jaxrel` command. A command imports what needs JAX inside its function, so `--help` loads none."""

import atexit
import gc
import sys
from importlib import import_module
from typing import Annotated

import typer

from jaxrel.cli.notes import Journal, keeping
from jaxrel.cli.running import as_command

_COMMANDS = """analyze entropy information rarefy compare divergence powerlaw select group cluster multiscale network
contacts convergence frontier"""

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for name in _COMMANDS.split():
    app.command()(as_command(getattr(import_module(f"jaxrel.cli.commands.{name}"), name)))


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
        with keeping(journal):
            app(arguments, prog_name="jaxrel")
    except (ValueError, OSError, ModuleNotFoundError) as error:
        journal.notes.clear()
        cause = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else str(error)
        print(f"jaxrel: {journal.with_flags(cause)}", file=sys.stderr)
        raise SystemExit(1) from None
    finally:
        for note in journal.notes:
            print(f"note: {note}", file=sys.stderr)
