"""Paths as users type them."""

import os
from pathlib import Path


def expanded(path: str | Path) -> Path:
    """`~` for the home folder. Unlike `Path.expanduser`, it takes an unknown `~name` as it is."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
