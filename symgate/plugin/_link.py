"""How xdist workers reach the controller's run: a connection on 127.0.0.1, behind a secret."""

import secrets
import socket
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partialmethod
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Listener
from typing import Any, Protocol

import pytest

from model_fixtures import Prompt
from symgate.engine.transport import Response
from symgate.gate.ending import Halt
from symgate.gate.scopes import Scope
from symgate.gate.signs import Sign
from symgate.store.summary import Result, SignResult


@dataclass(frozen=True)
class Selection:
    scopes: Sequence[Scope] = ()
    test_names: Sequence[str] = ()
    fault: str | None = None
    """The controller reports what is wrong with a selection, so that it is said only once."""
    dropped: Sequence[Scope] = ()
    """The user selected these, and another plugin left them out."""
    unrun: Sequence[Scope] = ()
    """pytest will not run these cases, and they are asked all the same, for a pool."""
    absent: Sequence[Scope] = ()
    """The user selected these, but they are in none of the suite's files."""
    signs: Sequence[Sign] = ()


class RunAccess(Protocol):
    """Tests reach the run through the controller itself, or through a worker's link to it."""

    def select(self, selection: Selection) -> None: ...

    def result(self, test: Scope | Sign) -> tuple[Result | SignResult, Halt | None]: ...

    def ask(self, prompts: Sequence[Prompt], repeat: int) -> list[Response]: ...


class LinkServer:
    def __init__(self, run: RunAccess) -> None:
        self._run, secret = run, secrets.token_bytes(32)
        self._listener = Listener(("127.0.0.1", 0), backlog=256, authkey=secret)
        self.link = Link(self._listener.address, secret)
        self._closed = False
        threading.Thread(target=self._accept, name="symgate-link", daemon=True).start()

    def close(self) -> None:
        self._closed = True
        with suppress(OSError):  # Closing a listener does not wake the thread that waits on it.
            socket.create_connection(self.link.address, timeout=1).close()

    def _accept(self) -> None:
        with self._listener:
            while not self._closed:
                with suppress(OSError, EOFError, AuthenticationError):
                    peer = self._listener.accept()
                    threading.Thread(target=self._serve, args=[peer], daemon=True).start()

    def _serve(self, peer: Any) -> None:
        with peer, suppress(OSError, EOFError):
            method, arguments = peer.recv()
            try:
                answer = getattr(self._run, method)(*arguments)
            except Exception as error:
                answer = error
            peer.send(answer)


@dataclass(frozen=True)
class Link:
    address: Any
    secret: bytes

    def _call(self, method: str, *arguments: object) -> Any:
        # A connection a call, so that a test may ask from several threads, or time out and go on.
        try:
            with Client(self.address, authkey=self.secret) as connection:
                connection.send((method, arguments))
                answer = connection.recv()
        except (OSError, EOFError):
            pytest.exit("the run's controller is gone", pytest.ExitCode.INTERRUPTED)
        if isinstance(answer, Exception):
            raise answer
        return answer

    select = partialmethod(_call, "select")
    result = partialmethod(_call, "result")
    ask = partialmethod(_call, "ask")
