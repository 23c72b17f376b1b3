"""Partitions of the seen states into blocks of one shared probability."""
