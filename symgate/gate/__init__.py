"""From outcomes to verdicts: statistics, thresholds and baselines."""
