"""Most informative samples: spectra of size M that maximise relevance + mu * resolution."""
