"""Reports read stored runs and decide nothing."""
