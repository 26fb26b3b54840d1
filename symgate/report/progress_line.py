"""Live progress: a line below the cursor on a terminal, and a plain line now and then in CI."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

from symgate.engine.progress import Progress
from symgate.text import one_line

_LIVE_SECONDS = 0.2
_FIRST_PAUSE, _LONGEST_PAUSE = 2, 15
"""The pause grows, so that a short run shows it is alive and a long one does not flood the log."""
_REPEAT_SECONDS = 120
"""A line that says nothing new only keeps CI from taking the job for dead."""
# Make room for a line below, draw there without wrapping, and put the cursor back.
_DRAW = "\x1b[J\x1bD\x1b[A\x1b7\x1b[B\r\x1b[?7l{}\x1b[?7h\x1b8"
_ERASE = "\x1b[J"


class ProgressLine:
    def __init__(
        self, read: Callable[[], Progress], out: TextIO, mid_line: Callable[[], bool] = bool
    ) -> None:
        self._read, self._out, self._mid_line = read, out, mid_line
        self._live = out.isatty() and not os.environ.get("CI") and os.environ.get("TERM") != "dumb"
        self._erase = _ERASE if self._live else ""
        self._screen = threading.RLock()
        self._at_line_start = False
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="symgate-progress", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stop.set()
        self._thread.join()
        self._write(self._erase)

    @contextmanager
    def stepping_aside(self) -> Iterator[None]:
        """Keep off the screen while something else is written."""
        with self._screen:
            self._write(self._erase)
            self._at_line_start = False
            yield

    def _watch(self) -> None:
        warned, waited, pause, said = 0, 0.0, _FIRST_PAUSE, ""
        while not self._stop.wait(_LIVE_SECONDS):
            progress, waited = self._read(), waited + _LIVE_SECONDS
            with self._screen:
                for warning in progress.warnings[warned:]:
                    self._write_line(f"symgate: warning: {warning}")
                warned = len(progress.warnings)
                is_due = waited >= (_REPEAT_SECONDS if progress.line == said else pause)
                if self._live:
                    self._write(_DRAW.format(one_line(progress.line, 200)))
                elif progress.line and is_due:
                    self._write_line(f"symgate: {one_line(progress.line, 200)}")
                    waited, pause, said = 0, min(pause * 2, _LONGEST_PAUSE), progress.line

    def _write_line(self, text: str) -> None:
        start = "\n" if self._mid_line() and not self._at_line_start else ""
        self._write(f"{self._erase}{start}{text}\n")
        self._at_line_start = True

    def _write(self, text: str) -> None:
        with suppress(OSError):  # A closed pipe or a full disk is no reason to stop a run.
            self._out.write(text)
            self._out.flush()
