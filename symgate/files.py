"""Reading the user's files, and writing ours so that a failure loses nothing."""

import logging
import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import StringIO
from pathlib import Path
from typing import TextIO

from model_fixtures.errors import SetupError
from symgate.text import one_line

logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())  # We refuse what it warns of.


@contextmanager
def trying_to(action: str, fix: str) -> Iterator[None]:
    """Raise SetupError, with the cause and the fix, where the system or SQLite refuses."""
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        cause = getattr(error, "strerror", None) or error
        raise SetupError(f"Cannot {action}: {cause}. {fix}") from None


def read_bytes(file: Path, what: str, most_bytes: int) -> bytes:
    with trying_to(f"read the {what} {file}", "Check the path."), file.open("rb") as stream:
        data = stream.read(most_bytes + 1)
    if len(data) > most_bytes:
        raise SetupError(
            f"{file} is over {most_bytes // 10**6} MB, too large for a {what}. Check the path, or "
            "name a smaller file."
        )
    if data.startswith(b"version https://git-lfs."):
        raise SetupError(
            f"{file} is a Git LFS pointer, not the {what} itself. Fetch it with `git lfs pull`; "
            "in GitHub Actions, give actions/checkout `lfs: true`."
        )
    return data


def read_text(file: Path, what: str, most_bytes: int) -> str:
    """Read UTF-8, or UTF-16 or Windows-1252 as Windows saves them, with any line endings."""
    from bs4 import UnicodeDammit

    decoded = UnicodeDammit(
        read_bytes(file, what, most_bytes), user_encodings=["utf-8", "windows-1252"]
    )
    # Any other encoding is a guess, made by whichever detector happens to be installed.
    known = (decoded.original_encoding or "").startswith(("utf-", "windows-1252"))
    if decoded.unicode_markup and (decoded.contains_replacement_characters or not known):
        raise SetupError(f"The {what} {file} is not text in a known encoding. Save it as UTF-8.")
    return StringIO(decoded.unicode_markup, newline=None).read()


def write_text(file: Path, text: str) -> None:
    """Replace the file in one step, so that a full disk leaves the old one whole."""
    target = file.resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}")
    with trying_to(f"write {file}", "Free some space, or choose another path."):
        if file.exists() and not file.is_file():  # Such as /dev/stdout, which must not be replaced.
            file.write_text(text, encoding="utf-8")
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_text(text, encoding="utf-8", newline="")
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def as_setup_errors() -> Iterator[None]:
    """Raise SetupError for a broken store, or a path that the system refuses, as for its length."""
    try:
        yield
    except sqlite3.Error as error:
        fix = "Check the disk, or name another run."
        raise SetupError(f"A run's store cannot be used: {error}. {fix}") from None
    except OSError as error:
        path = one_line(str(error.filename or "a file"), 200)
        fix = "Check the path and its permissions."
        raise SetupError(f"Cannot use {path}: {error.strerror or error}. {fix}") from None


def outlive_closed_pipe(stream: TextIO) -> None:
    """From now on the stream drops what a reader such as `head` no longer wants."""

    def forgiving(method: Callable[..., object]) -> Callable[..., object]:
        def call(*text: str) -> object:
            try:
                return method(*text)
            except BrokenPipeError:
                with Path(os.devnull).open("w") as nowhere:
                    os.dup2(nowhere.fileno(), stream.fileno())
                return len("".join(text))

        return call

    for name in {"write", "flush"} - vars(stream).keys():
        setattr(stream, name, forgiving(getattr(stream, name)))


def short(path: Path) -> str:
    """Return a path as the user would type it from here."""
    here = Path.cwd()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)


def bundled(name: str) -> Path:
    """Return a top-level folder of the repository, from the wheel or else from the checkout."""
    package = Path(__file__).parent
    packed = package / "_bundled" / name
    return packed if packed.is_dir() else package.parent / name
