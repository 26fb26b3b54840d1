"""Reading the user's files, and writing ours so that a failure loses nothing."""

import codecs
import os
import shlex
from io import BytesIO, TextIOWrapper
from pathlib import Path

from model_fixtures._errors import SetupError
from symgate._text import one_line


def read_text(file: Path, what: str, most_bytes: int) -> str:
    """UTF-8 with or without a byte-order mark, or PowerShell's UTF-16; any line endings."""
    try:
        with file.open("rb") as stream:
            data = stream.read(most_bytes + 1)
    except OSError as error:
        raise SetupError(
            f"Cannot read the {what} {file}: {error.strerror}. Check the path."
        ) from None
    if len(data) > most_bytes:
        raise SetupError(
            f"{file} is over {most_bytes // 10**6} MB, too large for a {what}. Check the path."
        )
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return TextIOWrapper(BytesIO(data), "utf-16" if wide else "utf-8-sig").read()
    except UnicodeDecodeError as error:
        raise SetupError(
            f"The {what} {file} is not UTF-8 (byte {error.start}). Save it as UTF-8."
        ) from None


def write_text(file: Path, text: str) -> None:
    """Replace the file in one step, so that a full disk leaves the old one whole."""
    target = file.resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        if file.exists() and not file.is_file():  # Such as /dev/stdout, which must not be replaced.
            file.write_text(text, encoding="utf-8")
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_text(text, encoding="utf-8", newline="")
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise SetupError(
            f"Cannot write {file}: {error.strerror}. Free some space, or choose another path."
        ) from None


def unusable(error: OSError) -> str:
    """For a path that the system refuses outright, as for its length."""
    path = one_line(str(error.filename or "a file"), 200)
    return f"Cannot use {path}: {error.strerror or error}. Check the path and its permissions."


def short(path: Path) -> str:
    """A path as the user would type it from here."""
    here = Path.cwd()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)


def path_flag(flag: str, path: Path) -> str:
    """`--flag=PATH`, ready to paste into a shell."""
    return shlex.quote(f"--{flag}={short(path)}")
