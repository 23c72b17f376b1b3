"""File formats to rows of cells."""
