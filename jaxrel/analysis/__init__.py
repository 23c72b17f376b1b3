"""Check input, run kernels, return NumPy results."""
