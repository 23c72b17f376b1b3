"""Exact resamples and subsamples, drawn straight into a spectrum."""
