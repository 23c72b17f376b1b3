"""The `jaxrel` command. Each command imports what it needs inside its function, so `--help` loads no JAX."""

import logging
import sys
import warnings
from logging.handlers import BufferingHandler
from typing import Annotated

import typer

from jaxrel.cli.analyze import analyze
from jaxrel.cli.contacts import contacts
from jaxrel.cli.convergence import convergence
from jaxrel.cli.entropy import entropy
from jaxrel.cli.frontier import frontier
from jaxrel.cli.network import network
from jaxrel.cli.powerlaw import powerlaw

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (analyze, entropy, powerlaw, convergence, frontier, network, contacts):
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
    # Notes wait for the end, so that an error stands alone.
    logger, notes = logging.getLogger("jaxrel"), BufferingHandler(capacity=1000)
    logger.addHandler(notes)
    logger.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", RuntimeWarning)
            warnings.showwarning = lambda message, *_: logger.warning("%s", message)
            app(arguments, prog_name="jaxrel")
    except (ValueError, OSError) as error:
        notes.flush()
        cause = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else error
        print(f"jaxrel: {cause}", file=sys.stderr)
        raise SystemExit(1) from None
    finally:
        logger.removeHandler(notes)
        for note in dict.fromkeys(record.getMessage() for record in notes.buffer):
            print(f"note: {note}", file=sys.stderr)
