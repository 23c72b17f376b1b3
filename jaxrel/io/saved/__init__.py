"""Results in files of plain arrays and JSON, and back."""
