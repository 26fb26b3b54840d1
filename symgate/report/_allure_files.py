"""Where Allure's files lie, and how a run knows its own."""

from pathlib import Path

import symgate

RESULTS_NAME = "allure-results"
RUN_LABEL, TEST_LABEL = "symgate_run", "symgate_test"
"""By which a result is known again, in a folder that may hold other runs'."""


def configuration_folder() -> Path:
    """reports/ in the checkout, of which a wheel bundles the configuration."""
    package = Path(symgate.__file__).parent
    bundled = package / "_bundled" / "reports"
    return bundled if bundled.is_dir() else package.parent / "reports"
