"""The tasks and their problems. They use no pytest, SDK or I/O."""
