"""Checks of what a user's client says that it sends, and of what it returns."""

from dataclasses import replace
from difflib import get_close_matches
from numbers import Real

from model_fixtures._features import NOUNS
from model_fixtures.errors import SetupError
from model_fixtures.messages import PROBABILITIES_KEPT, Feature, Reply, Stop, ToolCall

_SENDABLE = (*NOUNS, "history")


class BadReply(Exception):
    """The message says what `ask` must return, and what it did return."""


def cannot_send(kind: type) -> dict[Feature, str]:
    sends = declared(kind)
    return {
        feature: f"The client {kind.__name__} does not send {noun}. If its ask passes on "
        f'prompt.{feature}, say so in the class: sends = ("{feature}",).'
        for feature, noun in NOUNS.items()
        if feature not in sends
    }


def checked_reply(reply: object) -> Reply:
    if isinstance(reply, str):
        return Reply(reply)
    if not (isinstance(reply, Reply) and isinstance(reply.text, str) and type(reply.stop) is Stop):
        raise BadReply(f"a str, or a Reply of a str and a Stop, not {reply!r}")
    calls, pairs = reply.tool_calls, reply.token_probabilities
    if not (isinstance(calls, tuple | list) and all(map(_is_call, calls))):
        raise BadReply(
            "tool_calls as a tuple of ToolCall(name, arguments), with the arguments as JSON text, "
            f"not {calls!r}"
        )
    if not (isinstance(pairs, tuple | list) and all(map(_is_probability, pairs))):
        raise BadReply(
            "token_probabilities as a tuple of (token, probability) pairs, each a str and a number "
            f"from 0 to 1, not {pairs!r}"
        )
    if not isinstance(reply.fingerprint, str):
        raise BadReply(f"a fingerprint that is a str, not {reply.fingerprint!r}")
    kept = tuple((token, float(chance)) for token, chance in pairs[:PROBABILITIES_KEPT])
    return replace(reply, tool_calls=tuple(calls), token_probabilities=kept)


def declared(kind: type) -> list[object]:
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
            return not isinstance(chance, bool) and 0 <= float(chance) <= 1
    return False
