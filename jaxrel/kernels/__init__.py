"""Pure JAX functions for your own `jit`, `vmap` and `shard_map`.

A kernel handles one item, follows your precision, and takes a key if it is random. It cannot raise on traced
values: a spectrum that went wrong is not `valid`, and its statistics are NaN.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
