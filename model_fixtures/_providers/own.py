"""A client that the user wrote: a class with one method, `ask`."""

import importlib
import inspect
from collections.abc import Callable
from dataclasses import replace
from difflib import get_close_matches
from functools import partial
from math import isnan
from numbers import Real
from pathlib import Path
from typing import Any

from model_fixtures._features import NOUNS, check_sendable
from model_fixtures._providers._evidence import without_false_zeros
from model_fixtures.calling import Raised, call_safely
from model_fixtures.client import ModelFacts
from model_fixtures.errors import ErrorKind, ModelError, SetupError, blaming, nearest
from model_fixtures.messages import (
    PROBABILITIES_KEPT,
    Feature,
    Prompt,
    Reply,
    Stop,
    ToolCall,
    transcript,
)
from model_fixtures.options import OwnOptions
from model_fixtures.paths import run_file
from model_fixtures.redaction import cleaner
from model_fixtures.spec import ModelSpec

_SENDABLE = (*NOUNS, "history")
_MEND = "Mend it, or correct its options."


class OwnClient:
    def __init__(self, spec: ModelSpec) -> None:
        self._clean = cleaner(spec)
        kind, arguments = checked_class(spec)
        self._name = kind.__name__
        with blaming(f"{self._name} could not be built:", _MEND, self._clean):
            self._client = kind(**arguments)
        self._sends_history = "history" in _declared_sends(kind)
        sent = spec.shaping()
        if "max_tokens" not in arguments:
            del sent["max_tokens"]
        self.facts = ModelFacts(sent=sent, cannot_send=_unsendable(kind))

    async def ask(self, prompt: Prompt) -> Reply:
        check_sendable(prompt, self.facts.cannot_send)
        if prompt.history and not self._sends_history:
            prompt = replace(prompt, user=transcript(prompt), history=())
        try:
            reply = await call_safely(partial(self._client.ask, prompt))
        except Raised as raised:
            if isinstance(error := raised.error, ModelError):
                message = self._clean(str(error.message))
                raise ModelError(error.kind, message, error.retry_after) from None
            message = f"{self._name} raised {self._clean(str(raised))}"
            raise ModelError(ErrorKind.REJECTED, message) from None
        return checked_reply(reply, f"{self._name}.ask", self._clean)

    async def close(self) -> None:
        if close := getattr(self._client, "close", None):
            await call_safely(close)


def checked_class(spec: ModelSpec) -> tuple[type[Any], dict[str, object]]:
    assert isinstance(spec.options, OwnOptions)
    source, _, name = spec.options.client.rpartition(":")
    is_file = source.endswith(".py")
    if is_file and not Path(source).is_file():
        raise SetupError(f"There is no file {source}. Correct the option client.")
    with blaming(f"The client {source} could not be imported:", _MEND, cleaner(spec)):
        module = run_file(Path(source)) if is_file else importlib.import_module(source)
    classes = {key: value for key, value in vars(module).items() if inspect.isclass(value)}
    if name not in classes:
        raise SetupError(f"{source} has no class {name!r}. {nearest(name, classes)}")
    if not callable(getattr(classes[name], "ask", None)):
        raise SetupError(f"{name} has no method ask. Add `def ask(self, prompt) -> str`.")
    _declared_sends(classes[name])  # It raises for a misspelt `sends`.

    parameters = inspect.signature(classes[name]).parameters.values()
    named = {p.name: p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}
    arguments = dict(spec.arguments)
    unknown = sorted(arguments.keys() - named.keys())
    if unknown and not any(p.kind is p.VAR_KEYWORD for p in parameters):
        hint = nearest(unknown[0], {*named, *OwnOptions.model_fields})
        raise SetupError(f"Unknown option {unknown[0]!r} for the model {spec.name!r}. {hint}")
    if "max_tokens" in named:
        arguments["max_tokens"] = spec.max_tokens
    for key, parameter in named.items():
        if key in OwnOptions.model_fields and key in spec.options.model_fields_set:
            arguments[key] = getattr(spec.options, key)
        elif key not in arguments and parameter.default is parameter.empty:
            raise SetupError(f"{name} needs the option {key}. Add --model-option {key}=VALUE.")
    return classes[name], arguments


def checked_reply(reply: object, whose: str, clean: Callable[[str], str]) -> Reply:
    def refusal(wanted: str) -> ModelError:
        return ModelError(ErrorKind.REJECTED, f"{whose} must return {clean(wanted)}.")

    if isinstance(reply, str):
        return Reply(reply)
    if not (isinstance(reply, Reply) and isinstance(reply.text, str) and type(reply.stop) is Stop):
        raise refusal(f"a str, or a Reply of a str and a Stop, not {reply!r}")
    calls, pairs = reply.tool_calls, reply.token_probabilities
    if not (isinstance(calls, tuple | list) and all(map(_is_call, calls))):
        raise refusal(
            "tool_calls as a tuple of ToolCall(name, arguments), with the arguments as JSON text, "
            f"not {calls!r}"
        )
    if not (isinstance(pairs, tuple | list) and all(map(_is_probability, pairs))):
        raise refusal(
            "token_probabilities as a tuple of (token, probability) pairs, each a str and a number "
            f"from 0 to 1, not {pairs!r}"
        )
    for name in ("reasoning", "detail", "served_model", "response_id", "fingerprint"):
        if not isinstance(value := getattr(reply, name), str):
            raise refusal(f"a {name} that is a str, not {value!r}")
    kept = tuple((token, float(chance)) for token, chance in pairs[:PROBABILITIES_KEPT])
    return without_false_zeros(replace(reply, tool_calls=tuple(calls), token_probabilities=kept))


def _unsendable(kind: type) -> dict[Feature, str]:
    sends = _declared_sends(kind)
    return {
        feature: f"The client {kind.__name__} does not send {noun}. If its ask passes on "
        f'prompt.{feature}, say so in the class: sends = ("{feature}",).'
        for feature, noun in NOUNS.items()
        if feature not in sends
    }


def _declared_sends(kind: type) -> list[object]:
    """A class may have a `sends` of its own, which names nothing like a feature."""
    sends = getattr(kind, "sends", ())
    if isinstance(sends, str):
        names: list[object] = list(sends.replace(",", " ").split())
    else:
        names = list(sends) if isinstance(sends, tuple | list | set | frozenset) else []
    words = (name.lower() for name in names if isinstance(name, str))
    if not any(get_close_matches(word, _SENDABLE, cutoff=0.7) for word in words):
        return []
    if isinstance(sends, str) or not all(name in _SENDABLE for name in names):
        raise SetupError(
            f'{kind.__name__}.sends must be a tuple of some of "schema", "tools" and "history", '
            f"not {sends!r}."
        )
    return names


def _is_call(call: object) -> bool:
    match call:
        case ToolCall(str(), str()):
            return True
    return False


def _is_probability(pair: object) -> bool:
    match pair:
        case (str(), Real() as chance):
            return not isinstance(chance, bool) and (0 <= float(chance) <= 1 or isnan(chance))
    return False
