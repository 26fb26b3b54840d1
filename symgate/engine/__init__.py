"""Schedules the problems that the tests need, and asks them through a transport."""
