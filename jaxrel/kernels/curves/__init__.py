"""Relevance across scales: clusterings and time bins."""
