"""Ways to draw random spectra, and stacks of them that one program can draw from."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import jax
import numpy as np

from jaxrel import kernels
from jaxrel.kernels.numerics.sizes import fine_bucket, pad_to
from jaxrel.kernels.sampling.tables.sampler import BYTES_PER_STATE, Sampler, at_common_sizes
from jaxrel.records.spectrum import Spectrum
from jaxrel.runtime.chunks import width

DrawOne: TypeAlias = Callable[[jax.Array, Any], tuple[Spectrum, jax.Array | None]]
"""From a key and an operand to a spectrum, and any number to keep beside it."""

_NOTHING = Spectrum(*np.zeros((2, 0), np.int64))


@dataclass(frozen=True)
class Source:
    """A way to draw spectra."""

    draw: DrawOne
    """Equal ones share a program."""
    operand: Any
    """Any tree of arrays."""
    n_classes: int
    draw_bytes: int
    observed: Spectrum | None = None
    """A sample to evaluate after the last replicate, so that its statistics need no program of their own."""
    fault: str | None = None
    """The error to raise if a spectrum is not valid. Without one, `operand` is a sampler that needs more room."""
    scratch_bytes: int = 0
    """More memory that a draw needs, but hardly touches."""

    @property
    def kind(self) -> Hashable:
        """Sources of one kind can be `stacked`."""
        if isinstance(self.operand, Sampler):
            return self.draw, self.operand.kind
        leaves, tree = jax.tree.flatten(self.operand)
        return self.draw, tree, tuple(map(np.shape, leaves)), self.n_classes

    @property
    def operand_bytes(self) -> int:
        """The memory that all draws share."""
        return sum(getattr(leaf, "nbytes", 8) for leaf in jax.tree.leaves(self.operand))

    def padded_observed(self) -> Spectrum:
        """`observed` at the width of the drawn spectra; zeros if there is none."""
        return Spectrum(*(pad_to(field, self.n_classes) for field in self.observed or _NOTHING))

    def wider(self) -> "Source":
        """The same draws with twice the room."""
        if self.fault:
            raise ValueError(self.fault)
        wider = self.operand.wider()
        return replace(self, operand=wider, n_classes=wider.n_classes)


def _resample(key: jax.Array, sampler: Sampler) -> tuple[Spectrum, None]:
    return kernels.resample(key, sampler), None


def sampler_source(sampler: Sampler, observed: Spectrum | None = None, is_brief: bool = False) -> Source:
    """The source that draws from a sampler's plan. For brief work, compiling costs far more than padding."""
    if observed is not None and sampler.n_classes < len(observed.frequency):
        sampler = replace(sampler, n_classes=fine_bucket(len(observed.frequency), coarse_below=128))
    sampler = sampler.rounded_up() if is_brief else sampler
    sampler = replace(sampler, n_blocks=width(sampler.likely_blocks, item_bytes=1))  # counted in `scratch_bytes`
    draw_bytes = BYTES_PER_STATE * sampler.n_slots
    return Source(_resample, sampler, sampler.n_classes, draw_bytes, observed, scratch_bytes=sampler.scratch_bytes)


def on_device(source: Source) -> Source:
    """A lone source, ready for many calls."""
    operand = source.operand
    return replace(source, operand=operand.on_device() if isinstance(operand, Sampler) else jax.device_put(operand))


def stacked(sources: Sequence[Source], n_rows: int) -> Source:
    """Sources of one kind on the device, with a leading axis of `n_rows` that the last one fills up."""
    sources = [*sources, *[sources[-1]] * (n_rows - len(sources))]
    operands = [source.operand for source in sources]
    if isinstance(operands[0], Sampler):
        operands = at_common_sizes(operands)
    n_classes = max(source.n_classes for source in sources)
    observed = [replace(source, n_classes=n_classes).padded_observed() for source in sources]
    return replace(
        sources[0],
        operand=jax.device_put(jax.tree.map(lambda *rows: np.stack(rows), *operands)),
        n_classes=n_classes,
        observed=Spectrum(*np.stack(observed, axis=1)),
    )
