"""Benchmarks. Run them with `python -m bench`."""

import os

# Jobs start further processes, and on a GPU the first would otherwise take three quarters of its memory.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
