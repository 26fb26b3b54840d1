"""Runs a command that symgate printed, as a user who pastes it into a shell would."""

import re
import shlex
import shutil
import subprocess

import pytest

needs_curl = pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")


def paste(project, text, after=""):
    """The first command after these words, which must reach to the end of its line."""
    found = re.search(rf"{re.escape(after)}((?:pytest|symgate) .*)", text)
    assert found, text
    program, *arguments = shlex.split(found[1])
    return project.pytest(*arguments) if program == "pytest" else project.symgate(*arguments)


def curl(output):
    command = re.search(r"^curl .*?^END$", output, re.DOTALL | re.MULTILINE)[0]
    subprocess.run(["sh", "-c", command], check=True, capture_output=True, timeout=60)
