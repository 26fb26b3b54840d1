"""OpenAI's chat and completions APIs: their replies and their streams."""

from collections.abc import AsyncIterator
from dataclasses import dataclass, field

from model_fixtures._features import call_of, chat_tools, is_strict
from model_fixtures._providers._evidence import ends_in_loop
from model_fixtures._providers._logprobs import entries_of, probabilities
from model_fixtures._providers._objections import disowns_reply
from model_fixtures._providers._wire import (
    GarbledError,
    Json,
    as_count,
    as_dict,
    as_dicts,
    as_list,
    as_str,
)
from model_fixtures.messages import PROBABILITIES_KEPT, Prompt, Reply, Stop

_STOPS = {
    **dict.fromkeys(("stop", "eos", "eos_token", "stop_sequence", "end_turn"), Stop.DONE),
    **dict.fromkeys(("tool_calls", "tool_call", "tool_use", "function_call"), Stop.DONE),
    **dict.fromkeys(("length", "max_tokens"), Stop.TOKEN_LIMIT),
    **dict.fromkeys(("model_length", "model_context_window_exceeded"), Stop.CONTEXT_WINDOW),
    **dict.fromkeys(("content_filter", "refusal", "safety", "recitation"), Stop.REFUSED),
    **dict.fromkeys(("blocklist", "prohibited_content", "spii", "model_armor"), Stop.REFUSED),
    "sensitive": Stop.REFUSED,
}
_BODY_KEYS = ("id", "model", "system_fingerprint", "usage", "error")
_FINAL_KEYS = ("finish_reason", "native_finish_reason", "error")


def with_features(body: Json, prompt: Prompt) -> Json:
    if prompt.schema:
        schema = {"name": "reply", "strict": is_strict(prompt.schema), "schema": prompt.schema}
        body = body | {"response_format": {"type": "json_schema", "json_schema": schema}}
    if prompt.tools:
        body = body | {"tools": as_list(body.get("tools")) + chat_tools(prompt)}
    return body


def reply_of(body: Json) -> Reply:
    if not (choices := as_dicts(body.get("choices"))):
        raise GarbledError("no choices")
    choice = choices[0]
    message = as_dict(choice.get("message"))
    reason, refusal = choice.get("finish_reason"), as_str(message.get("refusal"))
    # Gemini adds its own reason: "content_filter: RECITATION".
    stop = Stop.REFUSED if refusal else _STOPS.get(as_str(reason).partition(":")[0].lower())
    content, thinking = _parts(message.get("content", choice.get("text")))
    reasoning = _reasoning(message) or thinking
    # OpenRouter says "error", and gives its provider's reason beside that.
    reasons = (as_str(reason), as_str(choice.get("native_finish_reason")))
    disowned = next(filter(disowns_reply, reasons), "")
    # An older Ollama stops a model that loops, and gives no reason.
    if stop is None and not disowned and ends_in_loop(content or reasoning):
        disowned = "repetition"
    if disowned:
        stop = Stop.DONE
    elif not reason and stop is None:
        raise GarbledError("a reply that broke off with no stop reason")
    elif stop is None:
        raise GarbledError(f"the unknown stop reason {reason!r}")
    elif stop is Stop.DONE and not message and "text" not in choice:
        raise GarbledError("a choice that has no message")
    usage = as_dict(body.get("usage"))
    input_tokens = as_count(usage.get("prompt_tokens"))
    output_tokens = as_count(usage.get("completion_tokens"))
    if input_tokens is not None and (total := as_count(usage.get("total_tokens"))):
        # Gemini bills thinking as output, and counts it only in the total.
        output_tokens = max(output_tokens or 0, total - input_tokens)
    functions = (as_dict(call.get("function")) for call in as_dicts(message.get("tool_calls")))
    return Reply(
        content,
        stop,
        reasoning=reasoning,
        tool_calls=tuple(call_of(each.get("name"), each.get("arguments")) for each in functions),
        detail=(refusal or as_str(reason)) if stop is Stop.REFUSED else disowned,
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        served_model=as_str(body.get("model")),
        response_id=as_str(body.get("id")),
        fingerprint=as_str(body.get("system_fingerprint")),
        token_probabilities=probabilities(entries_of(choice.get("logprobs"))),
    )


async def assemble(stream: AsyncIterator[Json]) -> Json:
    body: Json = {}
    pieces: dict[str, list[str]] = {"content": [], "reasoning": [], "refusal": []}
    calls: list[_StreamedCall] = []
    logprobs: list[Json] = []
    end: Json = {}
    async for chunk in stream:
        body |= {key: chunk[key] for key in _BODY_KEYS if chunk.get(key)}
        if choices := as_dicts(chunk.get("choices")):
            choice = choices[0]
            delta = as_dict(choice.get("delta"))
            content, thinking = _parts(delta.get("content", choice.get("text")))
            pieces["content"].append(content)
            pieces["reasoning"].append(_reasoning(delta) or thinking)
            pieces["refusal"].append(as_str(delta.get("refusal")))
            for piece in as_dicts(delta.get("tool_calls")):
                _add_piece(calls, piece)
            if len(logprobs) < PROBABILITIES_KEPT:
                logprobs += entries_of(choice.get("logprobs"))
            end |= {key: choice[key] for key in _FINAL_KEYS if choice.get(key)}
    message: Json = {key: "".join(parts) for key, parts in pieces.items()}
    message["tool_calls"] = [
        {"function": {"name": call.name, "arguments": "".join(call.arguments)}} for call in calls
    ]
    return body | {"choices": [{"message": message, "logprobs": {"content": logprobs}} | end]}


@dataclass
class _StreamedCall:
    index: object
    id: str
    name: str = ""
    arguments: list[str] = field(default_factory=list)


def _add_piece(calls: list[_StreamedCall], piece: Json) -> None:
    """Gemini sends each call whole, with no index or always the same one."""
    function = as_dict(piece.get("function"))
    index, call_id = piece.get("index"), as_str(piece.get("id"))
    name, arguments = as_str(function.get("name")), function.get("arguments")
    call = next((call for call in reversed(calls) if index in (None, call.index)), None)
    if call and name and call.name:
        starts_another = call_id != call.id if call_id else index is None
        if starts_another:
            call = None
    if call is None:
        call = _StreamedCall(index, call_id)
        calls.append(call)
    if name != call.name:
        call.name += name
    call.arguments.append(call_of(name, arguments).arguments)


def _reasoning(message: Json) -> str:
    return as_str(message.get("reasoning")) or as_str(message.get("reasoning_content"))


def _parts(content: object) -> tuple[str, str]:
    """Return the text and thinking in a message's content, which some servers give as a list."""
    if content is None or isinstance(content, str):
        return content or "", ""
    if not isinstance(content, list):
        raise GarbledError(f"content that is no text: {content!r}")
    parts = as_dicts(content)
    return (
        "".join(as_str(part.get("text")) for part in parts if part.get("type") == "text"),
        "".join(_parts(part.get("thinking"))[0] for part in parts),
    )
