"""Mutual information and divergence."""
