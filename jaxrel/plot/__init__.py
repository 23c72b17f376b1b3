"""Results as matplotlib plots. Each function draws on `ax`, or on a new figure, and returns the axes."""

from jaxrel.plot.partitions import merge_history, partition

__all__ = ["merge_history", "partition"]
