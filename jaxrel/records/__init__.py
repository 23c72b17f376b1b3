"""Plain data: what goes into jaxrel and what comes out. Nothing here imports JAX."""
