"""The `symgate` command."""
