pytest_plugins = ["symgate.plugin"]
