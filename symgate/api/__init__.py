"""A run from start to finish, for Python programs and for the other ways in."""
