"""Where runs live: naming, finding and locking their folders."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock, Timeout

from model_fixtures.errors import SetupError, nearest
from model_fixtures.paths import expanded
from symgate.files import short, trying_to
from symgate.plan.config import find_root
from symgate.plan.settings import LATEST
from symgate.store.database import STORE_NAME
from symgate.store.summary import SUMMARY_NAME

ALLURE_RESULTS = "allure-results"
_LOCK_NAME = "run.lock"
_OWN_FILES = (STORE_NAME, f"{STORE_NAME}-wal", f"{STORE_NAME}-shm", SUMMARY_NAME, _LOCK_NAME)


def new_id() -> str:
    """An id sorts by time, and differs between runs that start together."""
    now = datetime.now(UTC)
    return f"{now:%Y%m%d-%H%M%S}-{now.microsecond // 1000:03}{secrets.token_hex(2)}"


def runs_folder(root: Path) -> Path:
    return root / "reports" / "runs"


def holds_run(folder: Path) -> bool:
    return (folder / STORE_NAME).is_file()


def is_part_of_run(file: Path) -> bool:
    real = file.resolve()
    return real.name.lower() in _OWN_FILES and holds_run(real.parent)


def list_runs(root: Path) -> dict[str, Path]:
    """List the project's run folders by id, oldest first."""
    found = {}
    for entry in sorted(runs_folder(root).glob("*")):
        if entry.suffix == ".link":
            with suppress(OSError, ValueError):
                found[entry.stem] = Path(entry.read_text(encoding="utf-8"))
        elif entry.is_dir():
            found[entry.name] = entry
    # A folder that was named by the user, not by an id, is listed through its link.
    linked = {folder: name for name, folder in found.items() if folder.name != name}
    return {
        name: folder
        for name, folder in found.items()
        if holds_run(folder) and linked.get(folder, name) == name
    }


def locate_runs(runs: Sequence[str]) -> list[Path]:
    """Each run comes once, however it is named."""
    return list({folder.resolve(): folder for folder in map(locate_run, runs)}.values())


def locate_run(run: str, start: Path | None = None) -> Path:
    """`run` is a folder, an id or `latest`, in the project around `start` or this folder."""
    root = find_root(start or Path.cwd())
    known = list_runs(root)
    if run == LATEST:
        if not known:
            raise SetupError(
                f"There is no run in {short(runs_folder(root))}. Make one with "
                "`symgate run --model MODEL`, or name a run's folder."
            )
        return next(reversed(known.values()))
    named = expanded(run).absolute()
    # The nightly script keeps its run in a folder of that name.
    for folder in (named.parent if named.is_file() else named, named / "run", known.get(run)):
        if run and folder is not None and holds_run(folder):
            return folder
    hint = f" {nearest(run, list(known)[-3:])}" if known else ""
    raise SetupError(
        f"{run!r} is neither the id of a run nor a folder with a {STORE_NAME}.{hint} "
        "`symgate runs` lists the runs."
    )


@contextmanager
def claim(root: Path, folder: Path, run_id: str | None) -> Iterator[None]:
    """Lock the folder for this process. With `run_id`, it is for a new run."""
    lock = FileLock(folder / _LOCK_NAME, thread_local=False)
    with writing_run(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            raise SetupError(
                f"Another process is using the run in {short(folder)}. Wait for it to end, or give "
                "another --run-dir."
            ) from None
    try:
        if run_id is not None:
            if holds_run(folder):
                raise occupied(folder)
            _enlist(runs_folder(root), folder, run_id)
        yield
    finally:
        lock.release()


@contextmanager
def lock_on_baselines(root: Path) -> Iterator[None]:
    """Two recordings may add to one file at once. The lock lies where git ignores it."""
    with ExitStack() as cleanup:
        with suppress(OSError):  # The project may be read-only, and the baseline go elsewhere.
            cleanup.enter_context(FileLock(runs_folder(root) / "baselines.lock"))
        yield


def occupied(folder: Path) -> SetupError:
    return SetupError(
        f"{short(folder)} already holds a run. Give another folder, or add --resume to continue it."
    )


def writing_run(folder: Path) -> AbstractContextManager[None]:
    fix = "Free some space, or give another --run-dir."
    return trying_to(f"write the run to {short(folder)}", fix)


def _enlist(runs: Path, folder: Path, run_id: str) -> None:
    """A run kept elsewhere leaves a link, so that "the latest" never means an older one."""
    with suppress(OSError):  # --run-dir may have been given because the project is read-only.
        runs.mkdir(parents=True, exist_ok=True)
        (runs / ".gitignore").write_text("*\n")
        if folder != runs / run_id:
            (runs / f"{run_id}.link").write_text(str(folder), encoding="utf-8")
