"""Call a function that the user wrote, plain or async, without holding up the event loop."""

import asyncio
import inspect
import threading
from collections.abc import Callable
from concurrent.futures import Future

from model_fixtures.errors import described


class Raised(Exception):
    """This carries what the function raised. Left bare, some kinds would end a task or the loop."""

    def __init__(self, error: BaseException) -> None:
        super().__init__(described(error))
        self.error = error


async def call_safely(function: Callable[[], object]) -> object:
    """Raise Raised for any failure. Only the caller's own cancellation comes out as it is."""
    try:
        # In a task of its own, a function that cancels itself is told from a cancelled caller.
        return await asyncio.create_task(_result(function))
    except Raised as raised:
        task = asyncio.current_task()
        if task and task.cancelling():
            raise asyncio.CancelledError from raised
        raise


async def _result(function: Callable[[], object]) -> object:
    try:
        found = function() if inspect.iscoroutinefunction(function) else await _in_thread(function)
        return await found if inspect.isawaitable(found) else found
    except Raised:
        raise
    except BaseException as error:
        raise Raised(error) from None


async def _in_thread(function: Callable[[], object]) -> object:
    """A pool would cap the concurrency, and a call that hangs in it would block the exit."""
    future: Future[object] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(function())
            except BaseException as error:
                future.set_exception(Raised(error))

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    try:
        return await asyncio.wrap_future(future)
    finally:
        if future.done():
            thread.join()
