"""Readers of other tools' results. Nothing beyond this folder knows which tool wrote a file."""
