"""Paths as users type them, and the Python files that they name."""

import hashlib
import os
import sys
from pathlib import Path
from types import ModuleType


def expanded(path: str | Path) -> Path:
    """Expand `~`. Unlike `Path.expanduser`, this takes an unknown `~name` as it is."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def run_file(file: Path) -> ModuleType:
    """Run a file as a module named after its path and text, so it shadows none and runs once."""
    source = file.read_bytes()
    name = f"symgate_own_{hashlib.sha256(bytes(file) + source).hexdigest()[:12]}"
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(file)
        try:
            exec(compile(source, file, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
