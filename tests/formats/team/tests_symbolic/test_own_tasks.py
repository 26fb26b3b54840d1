"""The tasks that the configuration lists under `tasks`.

The plugin adds `test_NAME[level]` and `test_NAME_pooled` here for each, like the built-in ones.
"""
