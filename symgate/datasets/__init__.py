"""Reads a team's own questions from a table or from JSON Lines."""
