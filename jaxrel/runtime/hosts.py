"""The processes that `jax.distributed` has joined."""

from itertools import count

import jax
import numpy as np

from jaxrel.kernels.numerics.sizes import bucket, pad_to
from jaxrel.runtime.device import is_pinned, local_devices, scope

_FOREVER_MILLISECONDS = 1000 * 86_400 * 3650
_meetings = count()


def n_hosts() -> int:
    """How many processes share long work."""
    return 1 if is_pinned() else jax.process_count()


def n_devices() -> int:
    """How many devices share long work, in all processes."""
    return len(local_devices()) if n_hosts() == 1 else jax.device_count()


def _meet() -> None:
    """Wait for every process, however late, where a collective would give up. JAX has no public barrier."""
    from jax._src.distributed import global_state

    assert global_state.client is not None
    global_state.client.wait_at_barrier(f"jaxrel {next(_meetings)}", _FOREVER_MILLISECONDS)


def gather(message: bytes) -> list[bytes]:
    """Every process's message, in their order. Each must call this; if one has died, the others get an error."""
    from jax.experimental.multihost_utils import process_allgather

    _meet()
    with scope():
        lengths = np.ravel(process_allgather(np.array(len(message))))
        padded = process_allgather(pad_to(np.frombuffer(message, np.uint8), bucket(lengths.max(), 4096)))
    return [row[:length].tobytes() for row, length in zip(padded, lengths, strict=True)]
