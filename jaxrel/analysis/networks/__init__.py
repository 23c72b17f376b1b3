"""Couplings between units: kinetic and equilibrium Ising models."""
