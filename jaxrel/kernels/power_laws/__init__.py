"""Power laws: fitting them, and how they arise from hidden variables."""
