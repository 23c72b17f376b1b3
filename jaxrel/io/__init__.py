"""Files to tallies, and results to files. What a reader assumed or skipped is logged to `jaxrel.io` at level INFO."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
