"""Results as a page of sentences, tables and figures, and that page as one HTML file."""
