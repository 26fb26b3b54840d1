"""Ctrl-C and SIGTERM: the controller takes the first as an interruption, and ends the rest."""

import signal
import threading
import time
from collections.abc import Generator
from functools import partial

import pytest

_DEAF_SECONDS = 10
"""`timeout` and CI runners send a second signal at once, which must not cost a run its summary."""


class WorkerSignals:
    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self) -> None:
        _mask(block=False)


class Signals:
    def __init__(self, config: pytest.Config) -> None:
        self._deaf_until = 0.0
        self._workers_starting = self._put_off = False
        if threading.current_thread() is not threading.main_thread():
            return
        for number in (signal.SIGINT, signal.SIGTERM):
            if signal.getsignal(number) in (signal.default_int_handler, signal.SIG_DFL):
                previous = signal.signal(number, self._interrupt)
                config.add_cleanup(partial(signal.signal, number, previous))  # type: ignore[arg-type]

    def _interrupt(self, *_: object) -> None:
        __tracebackhide__ = True
        if time.monotonic() < self._deaf_until:
            return
        self._go_deaf()
        if self._workers_starting and not self._put_off:  # A later one ends a start that hangs.
            self._put_off = True
        else:
            raise KeyboardInterrupt

    def _go_deaf(self) -> None:
        self._deaf_until = time.monotonic() + _DEAF_SECONDS

    @pytest.hookimpl(wrapper=True)
    def pytest_sessionstart(self) -> Generator[None]:
        """Workers start here and inherit the mask: in Python's start, Ctrl-C is a traceback."""
        _mask(block=True)
        return (yield)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self) -> None:
        """A worker that is abandoned half started prints a traceback, so an interruption waits."""
        self._workers_starting = True

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self) -> None:
        __tracebackhide__ = True
        self._workers_starting = False
        _mask(block=False)
        if self._put_off:
            raise KeyboardInterrupt

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_sessionfinish(self) -> Generator[None]:
        self._go_deaf()
        return (yield)

    def pytest_unconfigure(self) -> None:
        self._go_deaf()
        _mask(block=False)


def _mask(*, block: bool) -> None:
    __tracebackhide__ = True
    if hasattr(signal, "pthread_sigmask"):  # Windows has none.
        signal.pthread_sigmask(signal.SIG_BLOCK if block else signal.SIG_UNBLOCK, [signal.SIGINT])
