"""A package, so that no name here clashes with yours."""
