"""The settings that go with a request, and how symgate's own choices yield to a server."""

import re
from dataclasses import dataclass, replace

from model_fixtures._providers._window import names_window
from model_fixtures._traits import (
    REASONING_TOKENS,
    capped_limit,
    is_openai_reasoner,
    temperature_for,
)
from model_fixtures.options import Api, HostedOptions, OpenAIOptions
from model_fixtures.spec import ModelSpec

_NAMES_LIMIT = re.compile(
    r"max(imum)?[_ ]?(\w+ ?)?tokens|(output|completion) tokens", re.IGNORECASE
)
_OUTPUT_LIMIT = re.compile(
    r"(?:at most|up to|(?:less|lower|greater|more) than(?: or equal to)?|tokens: \d+ >|<=|\[1,"
    r"|(?:limit|maximum(?: allowed)?(?: value)?) (?:of|is)|exceeds?|between \d+ and"
    r"|from \d+ \(inclusive\) to) `?(\d+(?:,\d{3})*)"
)
_NEEDS_STREAM = re.compile(
    r"stream\W{0,3}(=|(must be )?(set )?to |must be )\W?true|streaming is required"
    r"|(requires?|only supports?|must use) stream|non-streaming",
    re.IGNORECASE,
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
    """The Responses API has one name for the limit, and does not use this."""
    limit: int
    system_role: bool
    stream: bool = False
    limit_may_rise: bool = False
    """The limit is symgate's choice, and no server has objected to it."""
    top_logprobs: bool = True
    """Some servers give probabilities only with this field, and others refuse it."""
    api: Api = "chat"
    tools_need_responses: bool = False
    """OpenAI's newer models take tools only in that API. Other prompts stay with chat."""

    def for_tools(self) -> "RequestSettings":
        """Return the settings for a request or a batch in which every prompt has tools."""
        return replace(self, api="responses") if self.tools_need_responses else self


def first_settings(spec: ModelSpec, options: HostedOptions) -> RequestSettings:
    field = "max_tokens"
    if isinstance(options, OpenAIOptions):
        # Ollama ignores the newer field, so only the models that need it get it.
        if options.api == "chat" and is_openai_reasoner(spec.id):
            field = "max_completion_tokens"
        field = options.max_tokens_field or field
    return RequestSettings(
        temperature_for(spec.id, options),
        field,
        spec.max_tokens,
        options.system_role,
        options.stream,
        limit_may_rise=spec.max_tokens_is_default,
        api=options.api if isinstance(options, OpenAIOptions) else "chat",
    )


def with_reasoning_limit(spec: ModelSpec, current: RequestSettings) -> RequestSettings:
    """Give the limit that the model would have had, if its name had shown that it reasons."""
    if not current.limit_may_rise:
        return current
    limit = max(current.limit, capped_limit(REASONING_TOKENS, spec.id, spec.options))
    return replace(current, limit=limit, limit_may_rise=False)


def names_a_default(message: str) -> bool:
    """Return whether an objection names something that `adapted` changes, unless a user set it."""
    patterns = (_NO_SYSTEM_ROLE, _NEEDS_STREAM, _NAMES_LIMIT)
    return "temperature" in message.lower() or any(each.search(message) for each in patterns)


def adapted(
    spec: ModelSpec, current: RequestSettings, sent: RequestSettings, message: str
) -> RequestSettings | None:
    """Return settings that meet the server's objection to `sent`, or None if only the user can.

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
    if _NEEDS_STREAM.search(message) and not sent.stream:
        return None if "stream" in options.model_fields_set else replace(current, stream=True)
    if not _NAMES_LIMIT.search(message) or names_window(message):
        return None
    if stated := _OUTPUT_LIMIT.search(message):
        most = int(stated[1].replace(",", ""))
        if most == sent.limit:  # Then the bound itself is not allowed.
            most -= 1
        if spec.max_tokens_is_default and 0 < most < sent.limit:
            return replace(current, limit=min(current.limit, most), limit_may_rise=False)
    elif (
        _UNKNOWN_FIELD.search(message)
        and isinstance(options, OpenAIOptions)
        and options.max_tokens_field is None
        and sent.api != "responses"
        and sent.limit_field == first_settings(spec, options).limit_field
        and sent.limit_field in message
    ):
        current = replace(current, limit_field=_OTHER_FIELD[sent.limit_field])
        # OpenAI insists on the newer field only for models that reason.
        insists = sent.limit_field == "max_tokens" and "max_completion_tokens" in message
        return with_reasoning_limit(spec, current) if insists else current
    return None
