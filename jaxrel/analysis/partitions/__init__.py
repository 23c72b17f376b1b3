"""Partitions of the states into blocks that share a probability."""
