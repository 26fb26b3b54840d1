"""From flags and the configuration to everything that a run starts with."""
