"""From flags, the configuration and a baseline to the plan of a run."""
