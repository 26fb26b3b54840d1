"""The pytest plugin. A conftest or `-p symgate.plugin` loads it; installing symgate does not.

PYTEST_DONT_REWRITE
"""

from symgate.plugin._configure import pytest_addoption as pytest_addoption
from symgate.plugin._configure import pytest_configure as pytest_configure
