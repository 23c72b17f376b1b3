"""The one road to the device: precision, compilation, size buckets, chunks and progress."""
