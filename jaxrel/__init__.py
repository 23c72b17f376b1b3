"""What can a sparse sample resolve? NumPy in, NumPy out; `jaxrel.kernels` has the pure JAX functions."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
