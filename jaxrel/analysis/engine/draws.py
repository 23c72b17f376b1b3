"""What a way of drawing random spectra must offer to an `Ensemble`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import ClassVar, Generic, NamedTuple, Protocol, Self, TypeVar

import jax
import numpy as np

from jaxrel.analysis.engine.statistics import Recipe
from jaxrel.records.spectrum import Spectrum


class Widens(Protocol):
    """The static sizes of a program that draws. A rare draw does not fit them, and is then made again."""

    def wider(self) -> Self:
        """Sizes that give the same draws with twice the room."""


Room = TypeVar("Room", bound=Widens)


class Drawn(NamedTuple):
    """What one call of a program gives."""

    spectra: Spectrum
    extra: jax.Array | None
    """A number to keep beside each spectrum."""
    fits: jax.Array
    """Whether every spectrum had room."""


class Call(NamedTuple, Generic[Room]):
    """One call of a program. `rows` and `numbers` say which replicates its first spectra are; the rest are padding."""

    draw: Callable[[Room], Drawn]
    rows: np.ndarray
    numbers: np.ndarray
    n_parts: int = 1
    """In how many equal parts to evaluate the spectra."""


class Task(NamedTuple, Generic[Room]):
    """Calls that one thread makes in turn. Once it has widened the room, the later calls keep that."""

    room: Room
    calls: Iterable[Call[Room]]


class Draws(Protocol):
    """`n` numbered random spectra for each row of a batch."""

    label: ClassVar[str]
    """What a progress bar calls them."""
    first_segment: ClassVar[int]
    """How many to draw for each row before the first checkpoint."""

    n: int
    n_rows: int
    key: jax.Array
    first_row: int
    """The number of row 0 in its keys."""
    draw_bytes: int
    """The memory for the largest draw."""
    has_observed: bool
    """Whether number `n` follows the replicates, and is the observed sample."""
    identity: object
    """All that the draws depend on, apart from the key."""

    def tasks(self, recipes: Sequence[Recipe], numbers: range, chunk_size: int | None) -> Iterator[Task]:
        """The work for these `numbers`, in chunks on which `recipes` fit the memory budget."""
