"""Protein families: weights, filters and contacts."""
