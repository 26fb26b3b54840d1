"""OpenAI's chat and completions APIs: their replies and their streams."""

from collections.abc import AsyncIterator
from dataclasses import dataclass, field

from model_fixtures._features import call_of, chat_tools
from model_fixtures._providers._logprobs import entries_of, probabilities
from model_fixtures._providers._objections import is_malformed
from model_fixtures._providers._wire import GarbledError, Json, count, listed, table, tables, text
from model_fixtures.messages import PROBABILITIES_KEPT, Prompt, Reply, Stop

_STOPS = {
    **dict.fromkeys(("stop", "eos", "eos_token", "stop_sequence", "end_turn"), Stop.DONE),
    **dict.fromkeys(("tool_calls", "tool_call", "tool_use", "function_call"), Stop.DONE),
    **dict.fromkeys(("length", "max_tokens"), Stop.TOKEN_LIMIT),
    **dict.fromkeys(("model_length", "model_context_window_exceeded"), Stop.CONTEXT_WINDOW),
    **dict.fromkeys(("content_filter", "refusal", "safety", "recitation"), Stop.REFUSED),
    **dict.fromkeys(("blocklist", "prohibited_content", "spii", "model_armor"), Stop.REFUSED),
}
_OF_THE_BODY = ("id", "model", "system_fingerprint", "usage", "error")
_OF_THE_END = ("finish_reason", "native_finish_reason", "error")


def with_features(body: Json, prompt: Prompt) -> Json:
    if prompt.schema:
        schema = {"name": "reply", "strict": True, "schema": prompt.schema}
        body = body | {"response_format": {"type": "json_schema", "json_schema": schema}}
    if prompt.tools:
        body = body | {"tools": listed(body.get("tools")) + chat_tools(prompt)}
    return body


def reply_of(body: Json) -> Reply:
    if not (choices := tables(body.get("choices"))):
        raise GarbledError("no choices")
    choice = choices[0]
    message = table(choice.get("message"))
    reason, refusal = choice.get("finish_reason"), text(message.get("refusal"))
    # Gemini adds its own reason: "content_filter: RECITATION".
    stop = Stop.REFUSED if refusal else _STOPS.get(text(reason).partition(":")[0].lower())
    # OpenRouter says "error", and gives its provider's reason beside that.
    malformed = next(
        filter(is_malformed, map(text, (reason, choice.get("native_finish_reason")))), ""
    )
    if malformed:
        stop = Stop.DONE
    elif stop is None:
        raise GarbledError(f"the unknown stop reason {reason!r}")
    elif stop is Stop.DONE and not message and "text" not in choice:
        raise GarbledError("a choice that has no message")
    content, thinking = _parts(message.get("content", choice.get("text")))
    usage = table(body.get("usage"))
    input_tokens = count(usage.get("prompt_tokens"))
    output_tokens = count(usage.get("completion_tokens"))
    if input_tokens is not None and (total := count(usage.get("total_tokens"))):
        # Gemini bills thinking as output, and counts it only in the total.
        output_tokens = max(output_tokens or 0, total - input_tokens)
    functions = (table(call.get("function")) for call in tables(message.get("tool_calls")))
    return Reply(
        content,
        stop,
        reasoning=_reasoning(message) or thinking,
        tool_calls=tuple(call_of(each.get("name"), each.get("arguments")) for each in functions),
        detail=(refusal or text(reason)) if stop is Stop.REFUSED else malformed,
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        served_model=text(body.get("model")),
        response_id=text(body.get("id")),
        fingerprint=text(body.get("system_fingerprint")),
        token_probabilities=probabilities(entries_of(choice.get("logprobs"))),
    )


async def assemble(stream: AsyncIterator[Json]) -> Json:
    body: Json = {}
    pieces: dict[str, list[str]] = {"content": [], "reasoning": [], "refusal": []}
    calls: list[_StreamedCall] = []
    logprobs: list[Json] = []
    end: Json = {}
    async for chunk in stream:
        body |= {key: chunk[key] for key in _OF_THE_BODY if chunk.get(key)}
        if choices := tables(chunk.get("choices")):
            choice = choices[0]
            delta = table(choice.get("delta"))
            content, thinking = _parts(delta.get("content", choice.get("text")))
            pieces["content"].append(content)
            pieces["reasoning"].append(_reasoning(delta) or thinking)
            pieces["refusal"].append(text(delta.get("refusal")))
            for piece in tables(delta.get("tool_calls")):
                _add_piece(calls, piece)
            if len(logprobs) < PROBABILITIES_KEPT:
                logprobs += entries_of(choice.get("logprobs"))
            end |= {key: choice[key] for key in _OF_THE_END if choice.get(key)}
    if not end and "error" not in body:
        raise GarbledError("a stream that ended before its reply did")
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
    function = table(piece.get("function"))
    index, call_id = piece.get("index"), text(piece.get("id"))
    name, arguments = text(function.get("name")), function.get("arguments")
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
    return text(message.get("reasoning")) or text(message.get("reasoning_content"))


def _parts(content: object) -> tuple[str, str]:
    """Return the text and thinking in a message's content, which some servers give as a list."""
    if content is None or isinstance(content, str):
        return content or "", ""
    if not isinstance(content, list):
        raise GarbledError(f"content that is no text: {content!r}")
    parts = tables(content)
    return (
        "".join(text(part.get("text")) for part in parts if part.get("type") == "text"),
        "".join(_parts(part.get("thinking"))[0] for part in parts),
    )
