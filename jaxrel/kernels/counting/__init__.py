"""From observations to counts, spectra and their two entropies."""
