"""The breaking point: where a pass rate crosses 50%, and the search for it."""
