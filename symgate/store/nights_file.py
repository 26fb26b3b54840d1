"""The small file that CI carries from night to night: a line of JSON for each."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock

from model_fixtures.errors import SetupError
from symgate.files import read_text, short, trying_to, write_text
from symgate.gate.history import latest_of_each_run
from symgate.gate.night import NIGHT_FORMAT, Night
from symgate.store.folders import new_id, runs_folder
from symgate.store.outputs import CHECKED_BY_ITS_READER, check_spares
from symgate.text import counted

NIGHTS_NAME = "nights.jsonl"
_KEPT_NIGHTS, _MOST_BYTES, _LOCK_SECONDS = 400, 50_000_000, 60


@dataclass
class NightsFile:
    nights: list[Night] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)
    """These lines are damaged or of a newer format, and are written back as they are."""
    warnings: list[str] = field(default_factory=list)


def own_nights_file(root: Path) -> Path:
    return runs_folder(root) / NIGHTS_NAME


def read_nights(file: Path) -> NightsFile:
    text = read_text(file, "file of nights", _MOST_BYTES)
    found, newer = NightsFile(), 0
    for line in filter(str.strip, text.split("\n")):
        version = None
        try:
            version = (fields := json.loads(line))["format"]
            found.nights.append(Night.model_validate(fields))
        except (ValueError, KeyError, TypeError, RecursionError):
            found.unread.append(line)
            if isinstance(version, int) and version > NIGHT_FORMAT:
                newer += 1
    if found.unread and not found.nights and '"baseline_hash"' not in text:
        raise SetupError(
            f"{short(file)} holds no night that symgate can read, and was left as it is. Name the "
            f"{NIGHTS_NAME} that `symgate nightly` wrote, or a new file."
        )
    causes = {"came from a newer symgate": newer, "cannot be read": len(found.unread) - newer}
    found.warnings += [
        f"{counted(count, 'line')} of {short(file)} {cause}, so the history has a gap. Such lines "
        "stay in the file."
        for cause, count in causes.items()
        if count
    ]
    return found


def add_nights(file: Path, nights: Iterable[Night], *, is_own: bool) -> NightsFile:
    """symgate's own file is set aside if nothing in it can be read. A named one is refused."""
    check_spares(file, kind=CHECKED_BY_ITS_READER)
    with trying_to(f"write {short(file)}", "Try again, or give --nights another path."):
        file.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{file}.lock", timeout=_LOCK_SECONDS):  # Several models may share it.
            found = _read_or_set_aside(file, is_own=is_own) if file.exists() else NightsFile()
            found.nights = _latest(latest_of_each_run([*found.nights, *nights]))
            write_text(file, nights_text(found))
    return found


def nights_text(found: NightsFile) -> str:
    lines = (json.dumps(n.model_dump(mode="json"), separators=(",", ":")) for n in found.nights)
    return "".join(f"{line}\n" for line in (*found.unread, *lines))


def _latest(nights: list[Night]) -> list[Night]:
    """Checks for signs alone may come every hour, and must not push the nights out."""
    kinds = [n for n in nights if n.is_check], [n for n in nights if not n.is_check]
    return latest_of_each_run(night for kind in kinds for night in kind[-_KEPT_NIGHTS:])


def _read_or_set_aside(file: Path, *, is_own: bool) -> NightsFile:
    try:
        return read_nights(file)
    except SetupError:
        if not (is_own and file.is_file()):
            raise
    kept = file.rename(file.with_name(f"{file.name}.damaged-{new_id()}"))
    warning = f"{short(file)} could not be read, so a new one was begun. The old is {short(kept)}."
    return NightsFile(warnings=[warning])
