"""What Allure learns about a test while it runs."""

import allure
import pytest

from symgate.plugin._brief import Brief
from symgate.tasks._suite import Suite


class AllureLabels:
    def __init__(self, brief: Brief, suite: Suite) -> None:
        self._brief, self._suite = brief, suite

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        allure.dynamic.parameter("model", self._brief.model.title)
