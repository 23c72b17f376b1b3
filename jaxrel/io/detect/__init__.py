"""Finding a table's separator, header and totals."""
