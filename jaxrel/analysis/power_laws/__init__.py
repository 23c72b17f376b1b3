"""Power laws, and Zipf's law from hidden variables."""
