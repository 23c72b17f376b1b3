"""Spike trains: bins, words and multiscale relevance."""
