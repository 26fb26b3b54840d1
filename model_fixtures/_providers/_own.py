"""A client that the user wrote: a class with one method, `ask`."""

import asyncio
import hashlib
import importlib
import importlib.util
import inspect
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from types import ModuleType
from typing import Any

from model_fixtures._client import ModelFacts
from model_fixtures._errors import ErrorKind, ModelError, SetupError, nearest
from model_fixtures._messages import Prompt, Reply, Stop
from model_fixtures._options import OwnOptions
from model_fixtures._providers._faults import readable
from model_fixtures._secrets import redactor
from model_fixtures._spec import ModelSpec


class OwnClient:
    def __init__(self, spec: ModelSpec) -> None:
        self._redact = redactor(spec)
        kind, arguments = checked_class(spec)
        self._name = kind.__name__
        try:
            self._client = kind(**arguments)
        except Exception as error:
            raise SetupError(self._fault("could not be built:", error)) from None
        self._is_async = inspect.iscoroutinefunction(self._client.ask)
        sent = spec.shaping()
        if "max_tokens" not in arguments:
            del sent["max_tokens"]
        self.facts = ModelFacts(sent=sent)

    async def ask(self, prompt: Prompt) -> Reply:
        ask = self._client.ask
        try:
            reply = ask(prompt) if self._is_async else await _in_thread(ask, prompt)
            if inspect.isawaitable(reply):
                reply = await reply
        except ModelError as error:
            message = readable(self._redact(str(error.message)))
            raise ModelError(error.kind, message, error.retry_after) from None
        except (Exception, SystemExit) as error:
            raise ModelError(ErrorKind.REJECTED, self._fault("raised", error)) from None
        if isinstance(reply, str):
            return Reply(reply)
        if isinstance(reply, Reply) and isinstance(reply.text, str) and type(reply.stop) is Stop:
            return reply
        raise ModelError(
            ErrorKind.REJECTED,
            f"{self._name}.ask must return a str, or a Reply of a str and a Stop, "
            f"not {readable(self._redact(repr(reply)))}.",
        )

    async def close(self) -> None:
        if close := getattr(self._client, "close", None):
            closing = close()
            if inspect.isawaitable(closing):
                await closing

    def _fault(self, verb: str, error: BaseException) -> str:
        return f"{self._name} {verb} {type(error).__name__}: {readable(self._redact(str(error)))}"


def checked_class(spec: ModelSpec) -> tuple[type[Any], dict[str, object]]:
    """The client's class, and arguments that fit its signature."""
    assert isinstance(spec.options, OwnOptions)
    source, _, name = spec.options.client.rpartition(":")
    try:
        module = _load(source)
    except SetupError:
        raise
    except Exception as error:
        cause = readable(redactor(spec)(str(error)))
        raise SetupError(
            f"The client {source} could not be imported: {type(error).__name__}: {cause}"
        ) from None
    classes = {key: value for key, value in vars(module).items() if inspect.isclass(value)}
    if name not in classes:
        raise SetupError(f"{source} has no class {name!r}. {nearest(name, classes)}")
    if not callable(getattr(classes[name], "ask", None)):
        raise SetupError(f"{name} has no method ask. Add `def ask(self, prompt) -> str`.")

    parameters = inspect.signature(classes[name]).parameters.values()
    named = {p.name: p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}
    arguments = dict(spec.arguments)
    if not any(p.kind is p.VAR_KEYWORD for p in parameters):
        for key in sorted(arguments.keys() - named.keys()):
            hint = nearest(key, {*named, *OwnOptions.model_fields})
            raise SetupError(f"Unknown option {key!r} for the model {spec.name!r}. {hint}")
    if "max_tokens" in named:
        arguments["max_tokens"] = spec.max_tokens
    for key, parameter in named.items():
        if key in OwnOptions.model_fields and key in spec.options.model_fields_set:
            arguments[key] = getattr(spec.options, key)
        elif key not in arguments and parameter.default is parameter.empty:
            raise SetupError(f"{name} needs the option {key}. Add --model-option {key}=VALUE.")
    return classes[name], arguments


def _load(source: str) -> ModuleType:
    if not source.endswith(".py"):
        return importlib.import_module(source)
    if not Path(source).is_file():
        raise SetupError(f"There is no file {source}. Correct the option client.")
    # Named after its path and text, so that it shadows no module and runs once.
    digest = hashlib.sha256(source.encode() + Path(source).read_bytes()).hexdigest()[:12]
    name = f"own_client_{digest}"
    if name not in sys.modules:
        found = importlib.util.spec_from_file_location(name, source)
        assert found is not None
        assert found.loader is not None
        sys.modules[name] = importlib.util.module_from_spec(found)
        try:
            found.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


async def _in_thread(ask: Callable[[Prompt], object], prompt: Prompt) -> object:
    """A pool would cap the concurrency, and a call that hangs in it would block the exit."""
    future: Future[object] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(ask(prompt))
            except StopIteration as error:  # An asyncio future cannot carry this one.
                future.set_exception(RuntimeError(repr(error)))
            except BaseException as error:
                future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(future)
