"""A package, so that no name clashes with yours."""
