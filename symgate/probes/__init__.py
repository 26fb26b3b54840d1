"""The opt-in tests: latency, the smallest miss and consistency. They use no pytest, SDK or I/O."""
