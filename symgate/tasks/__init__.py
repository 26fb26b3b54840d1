"""The tasks and their problems. Pure: no pytest, SDK or I/O."""
