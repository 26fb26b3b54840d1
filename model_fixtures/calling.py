"""Call a function that the user wrote, plain or async, without holding up the event loop."""

import asyncio
import inspect
import threading
from collections.abc import Callable
from concurrent.futures import Future


async def called(function: Callable[[], object]) -> object:
    found = function() if inspect.iscoroutinefunction(function) else await _in_thread(function)
    return await found if inspect.isawaitable(found) else found


async def _in_thread(function: Callable[[], object]) -> object:
    """A pool would cap the concurrency, and a call that hangs in it would block the exit."""
    future: Future[object] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(function())
            except StopIteration as error:  # An asyncio future cannot carry this one.
                future.set_exception(RuntimeError(repr(error)))
            except BaseException as error:
                future.set_exception(error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    try:
        return await asyncio.wrap_future(future)
    finally:
        if future.done():
            thread.join()
