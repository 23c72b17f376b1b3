"""Exact multinomial samples, drawn straight into a spectrum."""
