"""What is known of a model from its id. Where this is wrong, a client adapts to the server."""

import re
from dataclasses import dataclass

from model_fixtures.options import AnthropicOptions, HostedOptions, LocalOptions, Options

REASONING_TOKENS = 32_000

_OPEN_REASONERS = re.compile(
    r"gpt-oss|deepseek-(r1|reasoner|v[4-9])|qwq|qwen3(?!.*(instruct|coder|base))|magistral"
    r"|smollm3(?!.*base)|thinking|(?<!non-)reasoning"
)


@dataclass(frozen=True)
class Limits:
    output: int | None = None
    window: int | None = None


# Only limits small enough for a profile to reach. The first match counts.
_LIMITS = {
    r"gpt-3\.5-turbo-instruct": Limits(window=4096),
    r"gpt-3\.5-turbo": Limits(4096, 16_385),
    r"gpt-4(-0314|-0613)?$": Limits(window=8192),
    r"gpt-4-(turbo|\d{4}-preview)|gpt-4o-2024-05-13": Limits(4096),
    r"gpt-4o|gpt-5[\d.]*-chat": Limits(16_384),
    r"gpt-4\.1": Limits(32_768),
    r"claude-3-(haiku|sonnet|opus)": Limits(4096),
    r"claude-3-5": Limits(8192),
    r"gemini-(1\.0-)?pro(-\d+)?$": Limits(2048),
    r"gemini-(1\.5|2\.0)": Limits(8192),
    r"llama-2-\d+b(-chat)?-hf$|llemma_7b$|metamath-llemma-7b$|deepseek-math-7b": Limits(
        window=4096
    ),
}

_SUCCESSORS = {
    r"claude.*haiku": "claude-haiku-5-5",
    r"claude.*opus": "claude-opus-5-6",
    r"claude.*(fable|mythos)": "claude-fable-5-2",
    r"claude": "claude-sonnet-5-6",
    r"gemini.*lite": "gemini-3.5-flash-lite",
    r"gemini": "gemini-3.8-flash",
    r"gpt-3|(gpt|o\d).*(mini|nano|luna)": "gpt-6-luna",
    r"gpt-\d|o\d|chatgpt": "gpt-6.2-sol",
}


def _base(model_id: str) -> str:
    """Return the id without a gateway's `vendor/` or a fine-tune's `ft:`."""
    return model_id.lower().rpartition("/")[2].removeprefix("ft:")


def _version(family: str, model_id: str) -> tuple[int, int] | None:
    found = re.search(rf"{family}-(?:[a-z]+-)?(\d)(?:[.-](\d\d?))?(?!\d)", _base(model_id))
    return (int(found[1]), int(found[2] or 0)) if found else None


def is_openai_reasoner(model_id: str) -> bool:
    return bool(re.match(r"o\d(-|:|$)|gpt-([5-9]|[12]\d)(?!\d)", _base(model_id)))


def reasons(model_id: str, options: Options) -> bool:
    """Return whether thinking will count against the token limit."""
    if isinstance(options, LocalOptions) and options.thinking is not None:
        return options.thinking
    if isinstance(options, AnthropicOptions) and options.thinking:
        return options.thinking != "disabled"
    if isinstance(options, HostedOptions) and options.reasoning_effort:
        return options.reasoning_effort != "none"
    return (
        is_openai_reasoner(model_id)
        or (_version("claude", model_id) or (0, 0)) >= (5, 0)
        or (_version("gemini", model_id) or (0, 0)) >= (2, 5)
        or bool(re.match(r"gemini-[a-z-]+-latest", _base(model_id)))
        or bool(_OPEN_REASONERS.search(_base(model_id)))
    )


def temperature_for(model_id: str, options: HostedOptions) -> float | None:
    """Return the user's temperature, or else 0 where the model takes one."""
    if options.temperature is not None:
        return None if options.temperature == "none" else options.temperature
    if re.match(r"gpt-5-chat", _base(model_id)):
        takes = True
    elif is_openai_reasoner(model_id):
        # These three do not reason until they are asked to.
        idle = re.match(r"gpt-5\.[124](?!.*(pro|codex|chat))", _base(model_id))
        takes = options.reasoning_effort == "none" or bool(idle and not options.reasoning_effort)
    elif "claude" in _base(model_id):
        thinks = getattr(options, "thinking", None) not in (None, "disabled")
        takes = (_version("claude", model_id) or (9, 0)) <= (4, 6) and not thinks
    elif _base(model_id).startswith("gemini-"):
        # Later ones ignore it, and a run must not record a temperature that had no effect.
        first_without = (3, 5) if "lite" in _base(model_id) else (3, 6)
        takes = (_version("gemini", model_id) or (9, 0)) < first_without
    else:
        takes = True
    return 0.0 if takes else None


def limits_of(model_id: str) -> Limits:
    base = _base(model_id)
    return next((v for pattern, v in _LIMITS.items() if re.match(pattern, base)), Limits())


def capped_limit(tokens: int, model_id: str, options: Options) -> int:
    known = limits_of(model_id)
    bounds = (tokens, known.output, options.context_window or known.window)
    return min(bound for bound in bounds if bound)


def successor_of(model_id: str) -> str | None:
    base = _base(model_id)
    found = next((v for pattern, v in _SUCCESSORS.items() if re.match(pattern, base)), None)
    return None if found == base else found
