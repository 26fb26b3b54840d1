"""What a night leaves for its CI job, even where the run left nothing to report on."""

import os
import sys
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from symgate.gate.history import Series
from symgate.report.history_words import history_findings, history_headline, series_span
from symgate.report.markdown import markdown, text
from symgate.store.run import StoredRun
from symgate.text import printable


class JobSummary:
    """Each text replaces the one before, in GitHub's job summary and in any file that is added."""

    def __init__(self) -> None:
        self._before: dict[Path, bytes] = {}
        self._text = self._reason = self._message = ""
        if name := os.environ.get("GITHUB_STEP_SUMMARY"):
            self.add(Path(name))

    def add(self, file: Path) -> None:
        self._before[file] = file.read_bytes() if file.is_file() else b""

    def conclude(self, reason: str, message: str) -> None:
        """Say why there is no verdict. With no reason, the message is the verdict."""
        self._reason, self._message = reason, message
        self._write(f"## No verdict ({reason})" if reason else "## Verdict", message)

    def report(self, run: StoredRun) -> None:
        """The report leads with the verdict or the reason, if the run lived to record it."""
        recorded = (run.summary.reason, run.summary.message)
        says_so = not self._reason or (self._reason, self._message) == recorded
        self._write(("" if says_so else self._text) + markdown([run]))

    def look_back(self, series: Series, warnings: Sequence[str]) -> None:
        opening = f"{history_headline(series)} See history.html ({series_span(series)})."
        lines = "".join(f"- {text(line)}\n" for line in (*history_findings(series), *warnings))
        self._write(f"{self._text}\n### History\n\n{text(opening)}\n\n{lines}")

    @contextmanager
    def noting(self, page: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            print(printable(f"nightly: {page} could not be made: {error}"), file=sys.stderr)
            self._write(f"{self._text}\n{page} could not be made:", str(error))

    def close(self) -> None:
        if self._reason:
            line = printable(f"No verdict ({self._reason}): {' '.join(self._message.split())}")
            on_github = os.environ.get("GITHUB_ACTIONS") == "true"
            print(f"::error::{line.replace('%', '%25')}" if on_github else f"nightly: {line}")

    def _write(self, content: str, quoted: str = "") -> None:
        # An indented block, which nothing in its text can end.
        block = textwrap.indent("\n".join(quoted.splitlines()), "    ")
        self._text = f"{content}\n\n{block}\n\n" if quoted else content
        for file, before in self._before.items():
            try:
                file.write_bytes(before + self._text.encode(errors="replace"))
            except OSError as error:
                print(f"nightly: cannot write {file}: {error.strerror}", file=sys.stderr)
