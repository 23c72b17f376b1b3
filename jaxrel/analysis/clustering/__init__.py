"""Clusters of correlated series, and the relevance of each cut."""
