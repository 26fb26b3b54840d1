"""How xdist workers reach the controller's engine: a connection on 127.0.0.1, behind a secret."""

import secrets
import socket
import threading
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Listener
from typing import Any

import pytest

from model_fixtures import ModelError, Prompt, Reply
from symgate.gate._tests import Scope
from symgate.plugin._brief import Engine, Selection
from symgate.runs._summary import Halt, Result


class Server:
    def __init__(self, engine: Engine) -> None:
        self.secret = secrets.token_bytes(32)
        self._engine = engine
        self._listener = Listener(("127.0.0.1", 0), backlog=256, authkey=self.secret)
        self.address: Any = self._listener.address
        self._closed = False
        threading.Thread(target=self._accept, name="symgate-link", daemon=True).start()

    def close(self) -> None:
        self._closed = True
        with suppress(OSError):  # Closing a listener does not wake the thread that waits on it.
            socket.create_connection(self.address, timeout=1).close()

    def _accept(self) -> None:
        with self._listener:
            while not self._closed:
                with suppress(OSError, EOFError, AuthenticationError):
                    peer = self._listener.accept()
                    threading.Thread(target=self._serve, args=[peer], daemon=True).start()

    def _serve(self, peer: Any) -> None:
        with peer, suppress(OSError, EOFError):
            while True:
                method, arguments = peer.recv()
                try:
                    answer = getattr(self._engine, method)(*arguments)
                except Exception as error:
                    answer = error
                peer.send(answer)


class Link:
    def __init__(self, address: tuple[str, int], secret: bytes) -> None:
        self._address, self._secret = address, secret

    def select(self, selection: Selection) -> None:
        self._call("select", selection)

    def result(self, scope: Scope) -> tuple[Result, Halt | None]:
        found: tuple[Result, Halt | None] = self._call("result", scope)
        return found

    def ask(self, prompts: Sequence[Prompt], repeat: int) -> list[Reply | ModelError]:
        return list(self._call("ask", prompts, repeat))

    def _call(self, method: str, *arguments: object) -> Any:
        # A connection a call, so that a test may ask from several threads, or time out and go on.
        try:
            with Client(self._address, authkey=self._secret) as connection:
                connection.send((method, arguments))
                answer = connection.recv()
        except (OSError, EOFError):
            pytest.exit("the run's controller is gone", pytest.ExitCode.INTERRUPTED)
        if isinstance(answer, Exception):
            raise answer
        return answer
