"""The samplers' tables and static sizes."""
