"""Estimates of the entropy of the population, in nats, from the spectrum of a sample."""
