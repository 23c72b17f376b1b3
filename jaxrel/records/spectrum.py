"""The frequency spectrum, on which every statistic is computed."""

from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from jaxrel.records.display import draw

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

AnyArray: TypeAlias = Any
"""A NumPy array on the host, a JAX array inside a kernel."""


class Spectrum(NamedTuple):
    """`multiplicity[..., i]` states were each seen `frequency[..., i]` times. Zero multiplicity is padding."""

    frequency: AnyArray
    multiplicity: AnyArray

    @property
    def sample_size(self) -> AnyArray:
        """The number of observations, M."""
        return (self.frequency * self.multiplicity).sum(-1)

    @property
    def n_states(self) -> AnyArray:
        """The number of states seen."""
        return self.multiplicity.sum(-1)

    @property
    def n_classes(self) -> AnyArray:
        """The number of distinct counts, F."""
        return (self.multiplicity > 0).sum(-1)

    @property
    def valid(self) -> AnyArray:
        """False for an empty spectrum, which is what a kernel returns in place of a cut or wrong one."""
        return (self.multiplicity > 0).any(-1)

    def to_frame(self) -> "pd.DataFrame":
        """One row per class; a batch gains a `sample` column with the row's flat position."""
        import pandas as pd

        frame = pd.DataFrame({"frequency": self.frequency.ravel(), "multiplicity": self.multiplicity.ravel()})
        if self.frequency.ndim > 1:
            frame.insert(0, "sample", frame.index // self.frequency.shape[-1])
        return frame[frame["multiplicity"] > 0].reset_index(drop=True)

    def plot(self, ax: "Axes | None" = None, **options: object) -> "Axes":
        """Draw it with `jaxrel.plot.spectrum`."""
        return draw("spectrum", self, ax, **options)
