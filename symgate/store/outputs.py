"""The rule for a path that the user names: an output replaces only an earlier one of its kind."""

import re
from contextlib import suppress
from pathlib import Path

from model_fixtures.errors import SetupError
from symgate.files import short
from symgate.plan.config import read_project
from symgate.store.folders import is_part_of_run

# Each kind is known by how its files begin.
BASELINE = r'(?s).{0,200}"format": \d+,.{0,200}"model": \{'
EXAMPLES = r'\{"messages":.*"level":\d+\}\n'
REPLIES = r'\{"dataset":"\w+","key":'
JUNIT = r"(<\?xml.*?>\s*)?<testsuite"
LEVELS = r"\[levels]\n(\w+ = \[[\d, ]*]\n)*\Z"
REPORT = "|".join(
    [
        r"(?si:\s*<!doctype html>.*(· symgate</title>|<head><meta [^>]*'unsafe-eval' data: blob:))",
        r"\s*<svg .*\n<title>Pass rate on ",
        r"## .*\n\n.* Run `\d{8}-|\| Run \| Verdict \|",
        # The nightly script that an earlier `init` copied has the report replace its own note.
        r"## (Verdict: (pass|fail|error)\n\n\Z|No verdict \(.*\)\n)",
        r"(.+\n)+\n.*Pass rate.*Difference.*Standing.*Verdict",  # The table of candidates.
        r'run,model,label,simulated,|\{"run": .*, "simulated": ',
        r'\{\n  "format": \d+,\n  "(run|candidates|changes)": ',
    ]
)
CHECKED_BY_ITS_READER = ""
_OPENING = 1_000_000


def check_spares(output: Path | None, *others: Path | None, kind: str = REPORT) -> None:
    """Raise SetupError if writing the output would destroy anything but an earlier one.

    Nor may it be one of the `others`, which the same command uses, and which may not exist yet.
    """
    if output is None:
        return
    in_use = {file.resolve() for file in (*others, *_files_in_settings()) if file}
    if output.resolve() in in_use or is_part_of_run(output) or not _is_free(output, kind):
        raise SetupError(
            f"What {short(output)} holds would be lost, so it was left alone. Name another path."
        )


def _is_free(file: Path, kind: str) -> bool:
    if not file.is_file():  # It is new, or a stream such as /dev/stdout.
        return True
    with file.open(encoding="utf-8", errors="replace") as stream:
        opening = stream.read(_OPENING)
    # An empty file may come from `mktemp`, but an empty module has a meaning.
    return bool(re.match(kind, opening)) if opening else file.resolve().suffix != ".py"


def _files_in_settings() -> list[Path | None]:
    """These may pass for outputs: settings of levels alone, or a data set made from a report."""
    with suppress(SetupError):  # A stored run can be reported whatever the settings are.
        project = read_project(Path.cwd())
        return [
            project.file,
            *(
                file
                for table in project.settings.datasets.values()
                for file in table.files.values()
            ),
        ]
    return []
