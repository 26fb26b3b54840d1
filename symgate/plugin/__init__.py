"""The pytest plugin. A conftest or `-p symgate.plugin` loads it; installing symgate does not.

PYTEST_DONT_REWRITE
"""

from symgate.plugin._configure import pytest_configure
from symgate.plugin._options import pytest_addoption

__all__ = ["pytest_addoption", "pytest_configure"]
