"""Special functions, scans, control flow and static sizes."""
