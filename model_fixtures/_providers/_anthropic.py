"""Anthropic's messages API."""

from collections.abc import AsyncIterator, Callable

import anthropic

from model_fixtures._features import call_of, chat_messages
from model_fixtures._providers._hosted import HostedClient
from model_fixtures._providers._objections import disowns_reply
from model_fixtures._providers._request import RequestSettings
from model_fixtures._providers._wire import (
    GarbledError,
    Json,
    as_count,
    as_dict,
    as_dicts,
    as_list,
    as_str,
)
from model_fixtures.messages import Prompt, Reply, Stop
from model_fixtures.options import AnthropicOptions
from model_fixtures.spec import ModelSpec

# The SDK's own version of the API refuses a temperature for every model.
_VERSION_WITH_TEMPERATURE = "2023-06-01"
_STOPS = {
    "end_turn": Stop.DONE,
    "stop_sequence": Stop.DONE,
    "tool_use": Stop.DONE,
    "schema_enforcement_failed": Stop.DONE,
    "max_tokens": Stop.TOKEN_LIMIT,
    "model_context_window_exceeded": Stop.CONTEXT_WINDOW,
    "refusal": Stop.REFUSED,
}
_CACHE_TOKENS = ("cache_creation_input_tokens", "cache_read_input_tokens")


class AnthropicClient(HostedClient):
    _models_path = "/v1/models"

    def __init__(
        self, spec: ModelSpec, sdk_client: Callable[..., object] = anthropic.AsyncAnthropic
    ) -> None:
        super().__init__(spec, anthropic, sdk_client)

    def _path(self, settings: RequestSettings) -> str:
        return "/v1/messages"

    def _headers(self, settings: RequestSettings) -> dict[str, str]:
        chosen = "anthropic-version" in map(str.lower, self._endpoint.headers)
        needed = settings.temperature is not None and not chosen
        return {"anthropic-version": _VERSION_WITH_TEMPERATURE} if needed else {}

    def _fields(self, settings: RequestSettings) -> Json:
        options = self._options
        assert isinstance(options, AnthropicOptions)
        fields: Json = {"max_tokens": settings.limit}
        if settings.temperature is not None:
            fields["temperature"] = settings.temperature
        if isinstance(options.thinking, int):
            fields["thinking"] = {"type": "enabled", "budget_tokens": options.thinking}
        elif options.thinking or options.reasoning_effort == "none":
            fields["thinking"] = {"type": options.thinking or "disabled"}
        fields |= options.extra_body
        if options.reasoning_effort not in (None, "none"):
            effort = {"effort": options.reasoning_effort}
            fields["output_config"] = as_dict(fields.get("output_config")) | effort
        return fields

    def _body(self, prompt: Prompt, settings: RequestSettings) -> Json:
        body: Json = {"model": self._spec.id}
        messages = chat_messages(prompt, system_role=settings.system_role)
        if messages[0]["role"] == "system":
            body["system"] = messages.pop(0)["content"]
        body["messages"] = messages
        if settings.stream:
            body["stream"] = True
        body |= self._fields(settings)
        if prompt.schema:
            form = {"type": "json_schema", "schema": prompt.schema}
            body["output_config"] = as_dict(body.get("output_config")) | {"format": form}
        if prompt.tools:
            body["tools"] = as_list(body.get("tools")) + [
                {
                    "name": tool.name,
                    "description": tool.description,
                    "input_schema": tool.parameters,
                }
                for tool in prompt.tools
            ]
        return body

    def _reply(self, body: Json) -> Reply:
        reason = body.get("stop_reason")
        if (stop := _STOPS.get(as_str(reason))) is None:
            raise GarbledError(f"the unknown stop reason {reason!r}")
        if stop is Stop.DONE and not isinstance(body.get("content", ""), list | None):
            raise GarbledError("a message that has no content")
        blocks, usage = as_dicts(body.get("content")), as_dict(body.get("usage"))
        input_tokens = as_count(usage.get("input_tokens"))
        if input_tokens is not None:
            input_tokens += sum(as_count(usage.get(key)) or 0 for key in _CACHE_TOKENS)
        details = as_dict(body.get("stop_details"))
        said = [as_str(reason)] if disowns_reply(as_str(reason)) else []
        said += [as_str(details.get(key)) for key in ("category", "explanation")]
        calls = (block for block in blocks if block.get("type") == "tool_use")
        return Reply(
            "".join(as_str(block.get("text")) for block in blocks if block.get("type") == "text"),
            stop,
            reasoning="".join(as_str(block.get("thinking")) for block in blocks),
            tool_calls=tuple(call_of(call.get("name"), call.get("input")) for call in calls),
            detail=": ".join(filter(None, said)),
            input_tokens=input_tokens,
            output_tokens=as_count(usage.get("output_tokens")),
            served_model=as_str(body.get("model")),
            response_id=as_str(body.get("id")),
        )

    async def _assemble(self, stream: AsyncIterator[Json], sent: RequestSettings) -> Json:
        body: Json = {}
        pieces: dict[str, list[str]] = {"text": [], "thinking": []}
        calls: list[Json] = []
        arguments: dict[int | None, list[str]] = {}
        async for event in stream:
            match event.get("type"):
                case "message_start":
                    body |= as_dict(event.get("message"))
                case "content_block_start" | "content_block_delta":
                    piece = as_dict(event.get("content_block") or event.get("delta"))
                    for kind, parts in pieces.items():
                        parts.append(as_str(piece.get(kind)))
                    index = as_count(event.get("index"))
                    if piece.get("type") == "tool_use":
                        arguments[index] = []
                        calls.append(piece | {"pieces": arguments[index]})
                    elif index in arguments:
                        arguments[index].append(as_str(piece.get("partial_json")))
                case "message_delta":
                    counts = {k: v for k, v in as_dict(event.get("usage")).items() if v is not None}
                    body |= as_dict(event.get("delta"))
                    body["usage"] = as_dict(body.get("usage")) | counts
                case "error":
                    body["error"] = event.get("error")
        if not (body.get("stop_reason") or body.get("error")):
            raise GarbledError("a stream that ended before its reply did")
        blocks: list[Json] = [
            {"type": kind, kind: "".join(parts)} for kind, parts in pieces.items()
        ]
        blocks += [call | {"input": "".join(call["pieces"]) or call.get("input")} for call in calls]
        return body | {"content": blocks}
