"""The command line that is being run, and the notes that it has given rise to."""

import logging
import shlex
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar


class Journal(logging.Handler):
    """Notes wait here for the end, so that an error can stand alone."""

    def __init__(self, arguments: Sequence[str]) -> None:
        super().__init__()
        self.command = shlex.join(["jaxrel", *arguments])
        self.notes: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        if record.getMessage() not in self.notes:
            self.notes.append(record.getMessage())


current: ContextVar[Journal] = ContextVar("journal")


@contextmanager
def keeping(journal: Journal) -> Iterator[None]:
    """Send jaxrel's log and warnings to `journal`."""
    logger = logging.getLogger("jaxrel")
    logger.addHandler(journal)
    logger.setLevel(logging.INFO)
    current.set(journal)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", RuntimeWarning)
            warnings.showwarning = lambda message, *_: logger.warning("%s", message)
            yield
    finally:
        logger.removeHandler(journal)
