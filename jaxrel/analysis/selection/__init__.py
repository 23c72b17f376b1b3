"""Critical Variable Selection."""
