"""What a server's words say of a schema, tools or log-probabilities.

It may refuse them, whatever the question. Or it may report that what the model wrote does not fit
them, or went round in a loop. That is the model's miss, which asking again would hide.
"""

import re
from collections.abc import Iterable

from model_fixtures._providers._faults import Fault
from model_fixtures._providers._request import names_a_default
from model_fixtures._providers._window import is_overflow
from model_fixtures.errors import ErrorKind
from model_fixtures.messages import Feature, Prompt

# Only a server that has read a model's output says these. The engine judges any other 500.
_MALFORMED = re.compile(
    r"malformed_(function|tool)_call|unexpected_tool_call|too_many_tool_calls"
    r"|schema_enforcement_failed|tool_use_failed|json_validate_failed|output_parse_failed"
    r"|pars(e|ing) (the )?(tool.call|input at pos)|model produced (invalid|output that)"
    r"|element (type )?<(function|parameter)>|while expecting start token",
    re.IGNORECASE,
)
_LOOPED = re.compile(
    r"repeat limit|\brepetiti(on|ve)\b(?! penalty)|is repeating|stuck in a loop", re.IGNORECASE
)
_NAMES: dict[Feature, re.Pattern[str]] = {
    "schema": re.compile(
        r"response[_ ]?(format|schema|mime)|json[_ ]?(schema|mode)|structured[_ -]?outputs?"
        r"|output[_ ]format|(output_config|text)\.format|\b(grammar|guided[_ ](json|decoding))\b",
        re.IGNORECASE,
    ),
    "tools": re.compile(
        r"(?<![a-z])tools?(?![a-z])|tool(use|call|choice|config)|function[_ -]?(call|declaration)",
        re.IGNORECASE,
    ),
}
_LOGPROBS = re.compile(r"""log[_ -]?prob|['"`]include['"`\[]""", re.IGNORECASE)
_REFUSES = re.compile(
    r"(\bnot|n't|\bno longer)( \w+){0,2} (support|allow|enabled|permit|implement|available|access)"
    r"|un(supported|recogni[sz]ed|known (field|name|param|arg))|\brequires?\b|\bdisabled\b"
    r"|only (supported|available)|no endpoints found",
    re.IGNORECASE,
)
_NO_ROUTE = "no endpoints found that can handle the requested parameters"
_QUOTED_REQUEST = re.compile(r"""['"](input|body|messages)\\?['"]: ?[\[{].*""", re.DOTALL)
_BAD_REQUEST = (400, 422)
_OTHER_REFUSALS = (401, 403, 404, 405, 500, 501, 502)


def disowns_reply(stop_reason: str) -> bool:
    """Return whether the server stopped the model for what it wrote."""
    return bool(_MALFORMED.search(stop_reason)) or has_looped(stop_reason)


def has_looped(words: str) -> bool:
    return bool(_LOOPED.search(words))


def blames_reply(fault: Fault, prompt: Prompt) -> bool:
    """llama.cpp also blames a plain prompt's reply when it is under load, which is no miss."""
    if prompt.features and _MALFORMED.search(fault.body[:20_000]):
        return True
    return fault.first_status in (500, 502) and has_looped(fault.message[:20_000])


def refuses_logprobs(fault: Fault, model_id: str) -> bool:
    return bool(_LOGPROBS.search(_objection(fault, model_id)))


def refused_features(fault: Fault, prompt: Prompt, model_id: str) -> list[Feature]:
    """Return those of the prompt's features that the server's refusal names."""
    words = _objection(fault, model_id)
    if _NO_ROUTE in words.lower():  # OpenRouter does not say which.
        return prompt.features
    return [feature for feature in prompt.features if _NAMES[feature].search(words)]


def is_unexplained(fault: Fault, settings: Iterable[str]) -> bool:
    """Return whether a request was called bad, with none of its standing `settings` blamed."""
    words = _QUOTED_REQUEST.sub("", fault.message[:20_000])
    # Anthropic's schema goes into the field that also holds the effort.
    fields = ("effort" if field == "output_config" else field for field in settings)
    if names_a_default(words) or any(re.search(rf"\b{re.escape(f)}\b", words) for f in fields):
        return False
    return fault.first_status in _BAD_REQUEST and not fault.of_whole_batch


def _objection(fault: Fault, model_id: str) -> str:
    """Return the server's words, if they may refuse a part of the request.

    Left out are the model's id and any quotation of the request, which name tools in passing.
    """
    if fault.kind is ErrorKind.QUOTA or fault.is_policy_refusal or is_overflow(fault.message):
        return ""
    words = _QUOTED_REQUEST.sub("", fault.message[:20_000])
    if any(name.search(model_id) for name in _NAMES.values()):
        words = re.sub(rf"(?<!\w){re.escape(model_id)}(?!\w)", "", words)
    status = fault.first_status
    refuses = status in _BAD_REQUEST or (status in _OTHER_REFUSALS and _REFUSES.search(words))
    return words if refuses else ""
