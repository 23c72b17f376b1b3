"""Reading a table in batches of rows."""
