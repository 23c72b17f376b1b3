"""Samples at a common size, and tests between groups."""
