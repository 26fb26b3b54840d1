"""The files of a new project, each from its one source."""

from pathlib import Path

from symgate.files import bundled, short, trying_to
from symgate.tasks.catalogue import SUITE_FOLDER

SETTINGS = "symgate.toml"
WORKFLOW = ".github/workflows/symgate.yml"
PULL_REQUEST_WORKFLOW = ".github/workflows/symgate-pr.yml"
_SOURCE = "vars.SYMGATE_SOURCE }}"


def starter_files(*, sharded: bool, source: str | None, settings: str) -> dict[str, str]:
    """Return each file's text by its path. `settings` names the file that pins the model."""
    here, ci = Path(__file__).parent, bundled("ci")
    workflow = (ci / ("nightly-sharded.yml" if sharded else "nightly.yml")).read_text("utf-8")
    workflow = workflow.replace(f"paths: [{SETTINGS}]", f"paths: [{settings}]")
    tests = sorted(bundled(SUITE_FOLDER).glob("test_*.py"))
    return {
        SETTINGS: (here / "settings.toml").read_text("utf-8"),
        f"{SUITE_FOLDER}/__init__.py": '"""A package, so that no name clashes with yours."""\n',
        f"{SUITE_FOLDER}/conftest.py": (here / "_conftest.py").read_text("utf-8"),
        **{f"{SUITE_FOLDER}/{file.name}": file.read_text("utf-8") for file in tests},
        "ci/nightly.py": (ci / "nightly.py").read_text("utf-8"),
        WORKFLOW: _installing(source, workflow),
    }


def pull_request_files(source: str | None) -> dict[str, str]:
    """Return each file's text by its path. `symgate run` needs no files of the suite."""
    workflow = (bundled("ci") / "pull-request.yml").read_text("utf-8")
    return {
        SETTINGS: Path(__file__).with_name("settings-pr.toml").read_text("utf-8"),
        PULL_REQUEST_WORKFLOW: _installing(source, workflow),
    }


def _installing(source: str | None, workflow: str) -> str:
    if not source:
        return workflow
    return workflow.replace(_SOURCE, _SOURCE.replace("}}", f"|| '{source}' }}}}"))


def top_conftest() -> str:
    return Path(__file__).with_name("_top_conftest.py").read_text("utf-8")


def write_new(file: Path, text: str) -> bool:
    """Return whether it was written: an existing file, even a broken link, is left alone."""
    if file.is_symlink() or file.exists():
        return False
    fix = "Mend that and run `symgate init` again; it keeps what is there."
    with trying_to(f"write {short(file)}", fix):
        file.parent.mkdir(parents=True, exist_ok=True)
        stream = file.open("x", encoding="utf-8", newline="\n")
        try:
            with stream:
                stream.write(text)
        except OSError:
            file.unlink()  # Or the next try would keep half a file.
            raise
    return True
