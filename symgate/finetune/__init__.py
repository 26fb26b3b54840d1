"""Training data that the suite does not ask, and the tuning of a local model on it."""
