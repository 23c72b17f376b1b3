"""The bootstrap, simulations and convergence."""
