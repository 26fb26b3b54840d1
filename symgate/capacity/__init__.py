"""What memorised tuples could cover, against what a machine needs. Pure."""
