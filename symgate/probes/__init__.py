"""The opt-in tests: latency, the smallest miss and consistency. No pytest, SDK or I/O."""
