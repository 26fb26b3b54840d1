"""Live progress: a line below the cursor on a terminal, and a plain line now and then in CI."""

import os
import sys
import threading
from collections.abc import Callable, Generator
from contextlib import suppress

import pytest

from symgate._text import one_line
from symgate.runs._progress import Progress

_LIVE_SECONDS = 0.2
_PLAIN_SECONDS = (2, 15)
"""At first, and at most: a short run shows it is alive, and a long one does not flood the log."""
# Make room for a line below, draw there without wrapping, and put the cursor back.
_DRAW = "\x1b[J\x1bD\x1b[A\x1b7\x1b[B\r\x1b[?7l{}\x1b[?7h\x1b8"
_ERASE = "\x1b[J"


class ProgressLine:
    def __init__(self, read: Callable[[], Progress], mid_line: Callable[[], bool]) -> None:
        self._read, self._mid_line = read, mid_line
        try:
            # While a test waits, pytest captures the real standard output.
            self._out = os.fdopen(os.dup(sys.stdout.fileno()), "w", errors="replace")
            self._owned = True
        except (OSError, ValueError):
            self._out, self._owned = sys.stdout, False  # type: ignore[assignment]
        self._live = (
            self._out.isatty() and not os.environ.get("CI") and os.environ.get("TERM") != "dumb"
        )
        self._screen = threading.RLock()
        self._at_line_start = False
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="symgate-progress", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stop.set()
        self._thread.join()
        self._write(_ERASE * self._live)
        if self._owned:
            with suppress(OSError):
                self._out.close()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_logstart(self) -> Generator[None]:
        yield from self._step_aside()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_logreport(self) -> Generator[None]:
        yield from self._step_aside()

    def _step_aside(self) -> Generator[None]:
        with self._screen:
            self._write(_ERASE * self._live)
            self._at_line_start = False
            yield

    def _watch(self) -> None:
        warned, waited, pause = 0, 0.0, _PLAIN_SECONDS[0]
        while not self._stop.wait(_LIVE_SECONDS):
            progress, waited = self._read(), waited + _LIVE_SECONDS
            with self._screen:
                for warning in progress.warnings[warned:]:
                    self._write_line(f"symgate: warning: {warning}")
                warned = len(progress.warnings)
                if self._live:
                    self._write(_DRAW.format(one_line(progress.line, 200)))
                elif progress.line and waited >= pause:
                    self._write_line(f"symgate: {one_line(progress.line, 200)}")
                    waited, pause = 0, min(pause * 2, _PLAIN_SECONDS[1])

    def _write_line(self, text: str) -> None:
        start = "\n" if self._mid_line() and not self._at_line_start else ""
        self._write(f"{_ERASE * self._live}{start}{text}\n")
        self._at_line_start = True

    def _write(self, text: str) -> None:
        with suppress(OSError):  # A closed pipe or a full disk is no reason to stop a run.
            self._out.write(text)
            self._out.flush()
