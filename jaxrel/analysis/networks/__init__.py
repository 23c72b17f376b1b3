"""Couplings between units: kinetic and equilibrium Ising models, and direct coupling analysis."""
