"""Call a function that the user wrote, plain or async, without holding up the event loop."""

import asyncio
import inspect
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import cache
from typing import Any

from model_fixtures.errors import described


class Raised(Exception):
    """This carries what the function raised. Left bare, some kinds would end a task or the loop."""

    def __init__(self, error: BaseException) -> None:
        super().__init__(described(error))
        self.error = error


async def call_safely(function: Callable[[], object]) -> object:
    """Raise Raised for any failure. Only the caller's own cancellation comes out as it is."""
    if inspect.iscoroutinefunction(function):
        return await _in_their_loop(function)
    found = await _in_thread(function)
    return await _in_their_loop(lambda: found) if inspect.isawaitable(found) else found


async def _in_their_loop(function: Callable[[], Any]) -> object:
    """An async function may block too, and on the caller's loop no time limit could then end it."""

    async def guarded() -> object:
        try:
            # In a task of its own, a function that cancels itself does not cancel its caller.
            return await asyncio.ensure_future(function())
        except BaseException as error:
            return Raised(error)

    done = asyncio.run_coroutine_threadsafe(guarded(), _their_loop(os.getpid()))
    if isinstance(found := await asyncio.wrap_future(done), Raised):
        raise found
    return found


@cache
def _their_loop(process: int) -> asyncio.AbstractEventLoop:
    """All runs of a process share it, since a team's async client stays bound to its first loop."""
    loop = asyncio.new_event_loop()
    loop.set_exception_handler(lambda *_: None)  # For the stray tasks that a function starts.

    def run() -> None:
        while True:
            with suppress(SystemExit, KeyboardInterrupt):  # asyncio stops when a task exits.
                loop.run_forever()

    threading.Thread(target=run, name=f"symgate-async-{process}", daemon=True).start()
    return loop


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
