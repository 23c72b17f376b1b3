"""What a multinomial sampler holds, and the sizes that it can be padded to."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import jax
import numpy as np

from jaxrel.kernels.numerics.sizes import bucket, pad_to
from jaxrel.records.spectrum import AnyArray

BYTES_PER_STATE = 32
DENSE_PER_SORTED = 8
TAIL_GROUP = 1024
BLOCK = 512  # single draws that share a stream of random bits
_TABLE_PER_DRAW = 256  # past this, clearing a slot for each state of the tail costs more than hashing the draws
_SMALL = 2**14  # states, up to which padding one sampler to another costs an accelerator less than another call
BRIEF = 1000  # replicates, below which compiling costs far more than padding


class Sizes(NamedTuple):
    """Those of a sampler's static sizes that change no draw."""

    n_slots: int
    n_sorted: int
    n_classes: int
    n_entries: int = 0
    """Of its tables."""
    n_light_classes: int = 0


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Tail:
    """A population's rare states, which the rest of the sampler treats as one."""

    groups: AnyArray
    """An alias table that picks a group of states."""
    group_mask: AnyArray
    tables: AnyArray
    """For each group, one that picks a state. Two steps keep even the rarest state's probability precise."""
    place: AnyArray
    """That one state's position among the heavy states and among the light; the one that does not apply is -1."""
    room: int = field(metadata={"static": True})
    """The most draws that may fall in the tail."""

    @property
    def is_counted_in_a_table(self) -> bool:
        """Whether its draws are counted with a slot for each state, and not by hashing them."""
        return self.tables.shape[-1] <= _TABLE_PER_DRAW * self.room


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Sampler:
    """What `resample` needs. States run from the commonest down: first the heavy ones, then the light."""

    sample_size: AnyArray
    heavy: AnyArray | None
    """The weight of all light states together, then that of each heavy one; None if no state is heavy."""
    tables: AnyArray
    """Alias tables: one that picks a light class, then a Poisson table for each."""
    class_mask: AnyArray
    classes: AnyArray
    """Rows: each light class's first state, and its number of states."""
    states: AnyArray
    """Rows: the start of each light state's table, its mask, and the count that its first slot stands for."""
    n_sorted: int = field(metadata={"static": True})
    """How many light states may reach `DENSE_PER_SORTED * n_sorted`. Smaller counts go in a histogram."""
    n_classes: int = field(metadata={"static": True})
    """The padded length of a drawn spectrum."""
    tail: Tail | None = None
    n_blocks: int = field(default=1, metadata={"static": True})
    """How many blocks of single draws a step adds. It changes no draw."""

    @property
    def n_slots(self) -> int:
        """The padded number of states."""
        n_heavy = 0 if self.heavy is None else self.heavy.shape[-1]
        return self.states.shape[-1] + n_heavy + (0 if self.tail is None else self.tail.room)

    def wider(self) -> "Sampler":
        """The same sampler with twice the room. It makes the same draws from the same keys."""
        tail = None if self.tail is None else replace(self.tail, room=2 * self.tail.room)
        return replace(self, n_sorted=2 * self.n_sorted, n_classes=2 * self.n_classes, tail=tail)

    @property
    def scratch_bytes(self) -> int:
        """The memory for a step's single draws, and for the table in which a sample counts its tail."""
        n_entries = len(self.tail.tables) if self.tail and self.tail.is_counted_in_a_table else 0
        return 4 * n_entries + 16 * BLOCK * self.n_blocks

    @property
    def likely_blocks(self) -> int:
        """A round number of blocks that nearly always holds the single draws of a sample."""
        return min(bucket(8 * math.sqrt(self.sample_size) / BLOCK + 1, 8), 64)

    @property
    def kind(self) -> Hashable:
        """What samplers must share to be padded alike: whatever changes their draws, and roughly their size."""
        size_class = max(self.n_slots - 1, _SMALL).bit_length() // 2
        n_heavy = 0 if self.heavy is None else len(self.heavy)
        return n_heavy, self.tail and (len(self.tail.groups), len(self.tail.tables)), size_class

    def at_least(self, sizes: Sizes) -> "Sampler":
        """The same sampler, padded to `sizes` where it is smaller."""
        return replace(
            self,
            tables=_at_least(self.tables, sizes.n_entries),
            classes=_at_least(self.classes, sizes.n_light_classes),
            states=_at_least(self.states, sizes.n_slots),
            n_sorted=max(self.n_sorted, sizes.n_sorted),
            n_classes=max(self.n_classes, sizes.n_classes),
        )

    def rounded_up(self) -> "Sampler":
        """The same sampler at `coarse_sizes`. It is slower, but shares its program with more."""
        room = 0 if self.tail is None else self.tail.room
        sizes = coarse_sizes(max(self.states.shape[1], room), self.n_sorted, self.n_classes)
        tail = self.tail and replace(
            self.tail,
            groups=_at_least(self.tail.groups, 512),
            tables=_at_least(self.tail.tables, 512 * TAIL_GROUP),
            room=sizes.n_slots,
        )
        return replace(self.at_least(sizes), tail=tail)

    def on_device(self) -> "Sampler":
        """The sampler on the device, with tables of a size that most samplers share."""
        return jax.device_put(replace(self, tables=_at_least(self.tables, bucket(len(self.tables), 2**18))))


def _at_least(array: AnyArray, size: int) -> AnyArray:
    return array if array.shape[-1] >= size else pad_to(np.asarray(array), size)


def at_common_sizes(samplers: Sequence[Sampler]) -> list[Sampler]:
    """Samplers of one `kind`, padded to the same shapes. Each makes the same draws as before."""
    sizes = Sizes(
        n_slots=max(sampler.states.shape[1] for sampler in samplers),
        n_sorted=max(sampler.n_sorted for sampler in samplers),
        n_classes=max(sampler.n_classes for sampler in samplers),
        n_entries=bucket(max(len(sampler.tables) for sampler in samplers), 2**14),
        n_light_classes=max(sampler.classes.shape[1] for sampler in samplers),
    )
    n_blocks = max(sampler.n_blocks for sampler in samplers)
    room = max(sampler.tail.room if sampler.tail else 0 for sampler in samplers)
    return [
        replace(sampler.at_least(sizes), n_blocks=n_blocks, tail=sampler.tail and replace(sampler.tail, room=room))
        for sampler in samplers
    ]


def coarse_sizes(n_slots: int, n_sorted: int, n_classes: int) -> Sizes:
    """The first of four sets of sizes that holds these, or else these."""
    for level in range(4):
        sizes = Sizes(1024 << 2 * level, 32 << level, 64 << level)
        if n_slots <= sizes.n_slots and n_sorted <= sizes.n_sorted and n_classes <= sizes.n_classes:
            return sizes
    return Sizes(n_slots, n_sorted, n_classes)
