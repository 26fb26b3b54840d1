"""The files of a new project, each from its one source."""

from pathlib import Path

import symgate
from model_fixtures._errors import SetupError
from symgate._files import short

SETTINGS = "symgate.toml"
WORKFLOW = ".github/workflows/symgate.yml"
SUITE = "tests_symbolic"
_SOURCE = "vars.SYMGATE_SOURCE }}"


def starter_files(*, sharded: bool, source: str | None, settings: str) -> dict[str, str]:
    """The text of each, by its path in the project. `settings` names the file with the pin."""
    here, ci = Path(__file__).parent, _bundled("ci")
    workflow = _read(ci / ("nightly-sharded.yml" if sharded else "nightly.yml"))
    workflow = workflow.replace(f"paths: [{SETTINGS}]", f"paths: [{settings}]")
    if source:
        workflow = workflow.replace(_SOURCE, _SOURCE.replace("}}", f"|| '{source}' }}}}"))
    return {
        SETTINGS: _read(here / "settings.toml"),
        f"{SUITE}/__init__.py": '"""A package, so that no name here clashes with yours."""\n',
        f"{SUITE}/conftest.py": _read(here / "_conftest.py"),
        **{
            f"{SUITE}/{file.name}": _read(file)
            for file in sorted(_bundled(SUITE).glob("test_*.py"))
        },
        "ci/nightly.py": _read(ci / "nightly.py"),
        WORKFLOW: workflow,
    }


def write_new(file: Path, text: str) -> bool:
    """Whether it was written: a file that is there, even as a broken link, is left alone."""
    if file.is_symlink() or file.exists():
        return False
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        stream = file.open("x", encoding="utf-8", newline="\n")
        try:
            with stream:
                stream.write(text)
        except OSError:
            file.unlink()  # Or the next try would keep half a file.
            raise
    except OSError as error:
        raise SetupError(
            f"Cannot write {short(file)}: {error.strerror} ({error.filename or 'on writing'}). "
            "Mend that and run `symgate init` again; it keeps what is there."
        ) from None
    return True


def _bundled(name: str) -> Path:
    """From the wheel, or else from the checkout."""
    package = Path(symgate.__file__).parent
    packed = package / "_bundled" / name
    return packed if packed.is_dir() else package.parent / name


def _read(file: Path) -> str:
    return file.read_text(encoding="utf-8")
