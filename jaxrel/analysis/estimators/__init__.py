"""Estimates for the population behind a sample."""
