"""A progress bar that appears only when someone is watching and the work is long."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

DELAY_SECONDS = 2.0


@contextmanager
def progress_bar(total: int, label: str, show: bool | None) -> Iterator[Callable[[int], object]]:
    """Give a function that advances the bar. With `show=None` it shows in a terminal or a notebook."""
    if show is None:
        show = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if not show:
        yield lambda _: None
        return
    from tqdm import tqdm  # its text form works in notebooks too, with no widgets to install

    with tqdm(total=total, desc=label, unit="", delay=DELAY_SECONDS, leave=False, file=sys.stderr) as bar:
        yield bar.update
