"""Groups of variables: minimally complex models."""
