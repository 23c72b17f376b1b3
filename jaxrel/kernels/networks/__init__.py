"""Ising and Potts models of networks."""
