"""The settings that go with a request, and how symgate's own choices yield to a server."""

import re
from dataclasses import dataclass, replace

from model_fixtures._traits import is_openai_reasoner, temperature_for
from model_fixtures.options import HostedOptions, OpenAIOptions
from model_fixtures.spec import ModelSpec

_OUTPUT_LIMIT = re.compile(
    r"(?:at most|less than or equal to|max_tokens: \d+ >|max_tokens is \[1,|maximum value is"
    r"|value <=) `?(\d+)"
)
_UNKNOWN_FIELD = re.compile(
    r"unsupported|not supported|unrecognized|unknown|unexpected|not permitted|extra_forbidden",
    re.IGNORECASE,
)
_NO_SYSTEM_ROLE = re.compile(
    r"system (role|messages?) (is |are )?not supported|does not support 'system'"
    r"|roles must alternate|developer instruction is not enabled",
    re.IGNORECASE,
)
_QUOTED_FIELD = re.compile(r"""['"]\w+['"]: ?\d""")
_OTHER_FIELD = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}


@dataclass(frozen=True, slots=True)
class RequestSettings:
    temperature: float | None
    limit_field: str
    limit: int
    system_role: bool


def first_settings(spec: ModelSpec, options: HostedOptions) -> RequestSettings:
    field = "max_tokens"
    if isinstance(options, OpenAIOptions):
        # Ollama ignores the newer field, so only the models that need it get it.
        if options.api == "chat" and is_openai_reasoner(spec.id):
            field = "max_completion_tokens"
        field = options.max_tokens_field or field
    return RequestSettings(
        temperature_for(spec.id, options), field, spec.max_tokens, options.system_role
    )


def adapted(
    spec: ModelSpec, current: RequestSettings, sent: RequestSettings, message: str
) -> RequestSettings | None:
    """Settings that meet the server's objection to `sent`. None if it is not symgate's to meet.

    A whole wave of requests gets the same refusal, so `current` may have met it already.
    """
    options = spec.options
    assert isinstance(options, HostedOptions)
    # Some servers quote the whole request in an objection to any part of it.
    message = _QUOTED_FIELD.sub("", message[:20_000])
    if "temperature" in message.lower() and sent.temperature is not None:
        return replace(current, temperature=None) if options.temperature is None else None
    if _NO_SYSTEM_ROLE.search(message) and sent.system_role:
        is_default = "system_role" not in options.model_fields_set
        return replace(current, system_role=False) if is_default else None
    if not re.search(r"max_\w*tokens", message):
        return None
    if most := _OUTPUT_LIMIT.search(message):
        if spec.max_tokens_is_default and 0 < int(most[1]) < sent.limit:
            return replace(current, limit=min(current.limit, int(most[1])))
    elif (
        _UNKNOWN_FIELD.search(message)
        and isinstance(options, OpenAIOptions)
        and options.max_tokens_field is None
        and sent.limit_field == first_settings(spec, options).limit_field
    ):
        return replace(current, limit_field=_OTHER_FIELD[sent.limit_field])
    return None
