"""The parts of the client for models that run in this process."""
