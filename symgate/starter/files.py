"""The files of a new project, each from its one source."""

from pathlib import Path

from model_fixtures.errors import SetupError
from symgate.files import bundled, short
from symgate.tasks.catalogue import SUITE_FOLDER

SETTINGS = "symgate.toml"
WORKFLOW = ".github/workflows/symgate.yml"
_SOURCE = "vars.SYMGATE_SOURCE }}"


def starter_files(*, sharded: bool, source: str | None, settings: str) -> dict[str, str]:
    """The text of each, by its path in the project. `settings` names the file with the pin."""
    here, ci = Path(__file__).parent, bundled("ci")
    workflow = _read(ci / ("nightly-sharded.yml" if sharded else "nightly.yml"))
    workflow = workflow.replace(f"paths: [{SETTINGS}]", f"paths: [{settings}]")
    if source:
        workflow = workflow.replace(_SOURCE, _SOURCE.replace("}}", f"|| '{source}' }}}}"))
    return {
        SETTINGS: _read(here / "settings.toml"),
        f"{SUITE_FOLDER}/__init__.py": '"""A package, so that no name clashes with yours."""\n',
        f"{SUITE_FOLDER}/conftest.py": _read(here / "_conftest.py"),
        **{
            f"{SUITE_FOLDER}/{file.name}": _read(file)
            for file in sorted(bundled(SUITE_FOLDER).glob("test_*.py"))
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


def _read(file: Path) -> str:
    return file.read_text(encoding="utf-8")
