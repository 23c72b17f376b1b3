"""The command line that is being run, and the notes and errors that it gives rise to."""

import logging
import re
import shlex
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from jaxrel._options import in_shell, option

_QUOTED = r"""(?<!\w)(['"]).*?\1"""
_CHOICES = r"(?:choose from|, one of|is not one of) [^;]*"
_WORD = r"""(?P<word>[\w/\\.-]*\w)(?P<value>=['"]?\w+['"]?)?"""
_TOKEN = re.compile(f"{_QUOTED}|{_CHOICES}|{_WORD}")
_PREDICATES = " must ", " is ", " ("


class Journal(logging.Handler):
    """Notes wait here for the end, so that an error can stand alone."""

    def __init__(self, arguments: Sequence[str]) -> None:
        super().__init__()
        self.arguments = arguments
        self.command = shlex.join(["jaxrel", *arguments])
        self.flags: dict[str, str] = {}
        """Of the command's options, by the name of their parameter."""
        self.notes: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        if (note := self.with_flags(record.getMessage())) not in self.notes:
            self.notes.append(note)

    def with_flags(self, message: str) -> str:
        """The library's `message`, with the command's flags in place of Python's arguments.

        A word such as "size" may be plain English. It is an argument if it has an underscore, is given a value, or is
        the message's subject. What is quoted, was typed, or is listed as a choice stays as it is.
        """

        def respelled(match: re.Match[str]) -> str:
            word = match["word"] or ""
            name = word[2:].replace("-", "_") if word.startswith("--") else word
            is_subject = match.start() == 0 and message.startswith(_PREDICATES, match.end())
            is_argument = "_" in name or match["value"] or is_subject
            if not is_argument or word in self.arguments or not self.flags.get(name, "").startswith("--"):
                return match[0]
            return option(self.flags[name][2:] + (match["value"] or ""))

        with in_shell():
            return _TOKEN.sub(respelled, message)


current: ContextVar[Journal] = ContextVar("journal")


@contextmanager
def keeping(journal: Journal) -> Iterator[None]:
    """Send jaxrel's log and warnings to `journal`, worded for the shell."""
    logger = logging.getLogger("jaxrel")
    logger.addHandler(journal)
    logger.setLevel(logging.INFO)
    current.set(journal)
    try:
        with in_shell(), warnings.catch_warnings():
            warnings.simplefilter("always", RuntimeWarning)
            warnings.showwarning = lambda message, *_: logger.warning("%s", message)
            yield
    finally:
        logger.removeHandler(journal)
