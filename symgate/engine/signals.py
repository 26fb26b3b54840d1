"""Lets the engine's thread learn of Ctrl-C or SIGTERM at once.

Python runs a signal's handler in the main thread, when that next gets its turn. On a busy machine,
waves of requests could leave by then.
"""

import signal
import socket
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress


@contextmanager
def watching_signals() -> Iterator[Callable[[], bool]]:
    """Gives a function that tells whether one has arrived. It changes no handler."""
    reader, writer = socket.socketpair()

    def arrived() -> bool:
        with suppress(BlockingIOError):
            return not {signal.SIGINT, signal.SIGTERM}.isdisjoint(reader.recv(4096))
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
