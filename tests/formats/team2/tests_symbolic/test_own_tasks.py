"""The project's own tasks and data sets, which the configuration names.

The plugin adds `test_NAME[level]` and `test_NAME_pooled` here for each, like the built-in ones.
"""
