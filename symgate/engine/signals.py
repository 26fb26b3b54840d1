"""Ctrl-C and SIGTERM, which must stop a run at once and yet leave it in order."""

import signal
import socket
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

_ENDING = (signal.SIGINT, signal.SIGTERM)


@contextmanager
def watching_signals() -> Iterator[Callable[[], bool]]:
    """Give a function that tells the engine's thread at once whether one has arrived.

    Python runs a signal's handler in the main thread, when that next gets its turn. On a busy
    machine, waves of requests could leave by then. No handler is changed.
    """
    reader, writer = socket.socketpair()

    def arrived() -> bool:
        with suppress(BlockingIOError):
            return not {*_ENDING}.isdisjoint(reader.recv(4096))
        return False

    with reader, writer, ExitStack() as cleanup:
        reader.setblocking(False)
        writer.setblocking(False)
        with suppress(ValueError):  # Only the main thread has signals.
            if (theirs := signal.set_wakeup_fd(writer.fileno(), warn_on_full_buffer=False)) < 0:
                cleanup.callback(signal.set_wakeup_fd, -1)
            else:  # An event loop of the caller's own needs it.
                signal.set_wakeup_fd(theirs)
        yield arrived


@contextmanager
def on_signals(handler: Any) -> Iterator[None]:
    with ExitStack() as cleanup:
        with suppress(ValueError):  # Only the main thread has signals.
            for number in _ENDING:
                cleanup.callback(signal.signal, number, signal.signal(number, handler))
        yield


@contextmanager
def putting_off_signals() -> Iterator[None]:
    arrived: list[int] = []
    with on_signals(lambda number, _: arrived.append(number)):
        yield
    if arrived:
        signal.raise_signal(arrived[0])


def interrupt_once(*_: object) -> None:
    """Take SIGTERM for Ctrl-C. A second one must not cost the run its summary."""
    for number in _ENDING:
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt
