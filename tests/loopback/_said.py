"""What the model says to a request, before any provider gives it a shape."""

import json
import math
from dataclasses import dataclass
from zlib import crc32

from tests.loopback._script import CutOff, NullContent, Refusal, Say, Wrong, tokens
from tests.loopback._solve import off_by_one, terms_of


@dataclass(frozen=True)
class Said:
    """A `Say` with every gap filled."""

    text: str
    reasoning: str
    calls: list
    input_tokens: int
    output_tokens: int
    logprobs: list | None
    """In the chat API's form. None unless they were asked for."""
    model: str
    id: str
    fingerprint: str | None


def said_to(ask, action, server):
    say = action if isinstance(action, Say) else Say()
    text, calls = _content(ask, action, say)
    stops = ask.body.get("stop") or []
    for stop in [stops] if isinstance(stops, str) else stops:
        text = text.partition(stop)[0]
    written = tokens(text + say.reasoning + "".join(name + given for name, given in calls))
    if isinstance(action, CutOff) and ask.limit:
        written = ask.limit
    return Said(
        text,
        say.reasoning,
        calls,
        ask.input_tokens if say.input_tokens is None else say.input_tokens,
        written if say.output_tokens is None else say.output_tokens,
        _logprobs(ask, text, say.probabilities) if ask.logprobs else None,
        say.served_model or server.served_model or ask.model,
        server.response_id(ask),
        server.fingerprint,
    )


def _content(ask, action, say):
    if say.text is not None or say.calls:
        return say.text or "", list(say.calls or ())
    if isinstance(action, Refusal):
        return "I cannot help with that.", []
    if (ask.schema or ask.tools) and (terms := terms_of(ask.user)):
        terms[-1] += isinstance(action, Wrong)
        end = -2 if isinstance(action, CutOff) else None
        if "add_numbers" in ask.tools and say.calls is None and not isinstance(action, NullContent):
            return "", [("add_numbers", json.dumps({"terms": terms})[:end])]
        if ask.schema:
            return json.dumps({"first": terms[0], "last": terms[-1], "terms": terms})[:end], []
    if (answer := ask.answer) is None:
        return "I do not know.", []
    if isinstance(action, Wrong):
        answer = off_by_one(answer)
    shown = answer if isinstance(answer, str) else f"{answer:f}"
    if isinstance(action, CutOff):
        return f"So far this gives {shown}, and next we", []
    return f"The answer is {shown}.", []


def _logprobs(ask, text, probabilities):
    if probabilities is None:
        seed = crc32(ask.user.encode(errors="replace"))
        probabilities = [
            (text[at : at + 4], 0.5 + crc32(str(at).encode(), seed) % 500 / 1000)
            for at in range(0, len(text), 4)
        ]
    return [
        {"token": token, "logprob": math.log(chance) if chance else -9999.0, "top_logprobs": []}
        for token, chance in probabilities
    ]
