"""A regression gate for language models."""
