"""A run: the engine that asks, and the store that keeps what was asked."""
