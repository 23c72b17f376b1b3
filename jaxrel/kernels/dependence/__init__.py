"""Observations that come in order: time series and trials."""
