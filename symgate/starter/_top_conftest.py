"""Lets pytest find the flags of the model suite, whose folder is not among its `testpaths`."""

from pathlib import Path
from runpy import run_path

_suite = run_path(str(Path(__file__).parent / "tests_symbolic" / "conftest.py"))
pytest_addoption = _suite["pytest_addoption"]
