"""OpenAI's chat and completions APIs, which Gemini and most other servers speak too."""

from collections.abc import AsyncIterator

import openai

from model_fixtures._providers._hosted import HostedClient
from model_fixtures._providers._request import RequestSettings
from model_fixtures._providers._wire import GarbledError, Json, count, table, tables, text
from model_fixtures.messages import Prompt, Reply, Stop
from model_fixtures.options import OpenAIOptions
from model_fixtures.spec import ModelSpec

_STOPS = {
    **dict.fromkeys(("stop", "eos", "eos_token", "stop_sequence", "end_turn"), Stop.DONE),
    **dict.fromkeys(("length", "max_tokens"), Stop.TOKEN_LIMIT),
    **dict.fromkeys(("model_length", "model_context_window_exceeded"), Stop.CONTEXT_WINDOW),
    **dict.fromkeys(("content_filter", "refusal", "safety", "recitation"), Stop.REFUSED),
    **dict.fromkeys(("blocklist", "prohibited_content", "spii", "model_armor"), Stop.REFUSED),
}


class OpenAIClient(HostedClient):
    _models_path = "/models"

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__(spec, openai, openai.AsyncOpenAI)
        assert isinstance(spec.options, OpenAIOptions)
        self._is_chat = spec.options.api == "chat"
        self._ask_path = "/chat/completions" if self._is_chat else "/completions"

    def _fields(self, settings: RequestSettings) -> Json:
        fields: Json = {settings.limit_field: settings.limit}
        if settings.temperature is not None:
            fields["temperature"] = settings.temperature
        if self._options.reasoning_effort:
            fields["reasoning_effort"] = self._options.reasoning_effort
        return fields | self._options.extra_body

    def _body(self, prompt: Prompt, settings: RequestSettings, *, stream: bool) -> Json:
        body: Json = {"model": self._spec.id}
        if not self._is_chat:
            # Without the line break, a base model would go on with the question's last number.
            body["prompt"] = f"{prompt.joined}\n"
        elif prompt.system and settings.system_role:
            body["messages"] = [
                {"role": "system", "content": prompt.system},
                {"role": "user", "content": prompt.user},
            ]
        else:
            body["messages"] = [{"role": "user", "content": prompt.joined}]
        if stream:
            body |= {"stream": True, "stream_options": {"include_usage": True}}
        return body | self._fields(settings)

    def _reply(self, body: Json) -> Reply:
        if not (choices := tables(body.get("choices"))):
            raise GarbledError("no choices")
        choice = choices[0]
        message = table(choice.get("message"))
        reason, refusal = choice.get("finish_reason"), text(message.get("refusal"))
        # Gemini adds its own reason: "content_filter: RECITATION".
        stop = Stop.REFUSED if refusal else _STOPS.get(text(reason).partition(":")[0].lower())
        if stop is None:
            raise GarbledError(f"the unknown stop reason {reason!r}")
        if stop is Stop.DONE and not message and "text" not in choice:
            raise GarbledError("a choice that has no message")
        content, thinking = _parts(message.get("content", choice.get("text")))
        usage = table(body.get("usage"))
        input_tokens = count(usage.get("prompt_tokens"))
        output_tokens = count(usage.get("completion_tokens"))
        if input_tokens is not None and (total := count(usage.get("total_tokens"))):
            # Gemini bills thinking as output, and counts it only in the total.
            output_tokens = max(output_tokens or 0, total - input_tokens)
        return Reply(
            content,
            stop,
            reasoning=_reasoning(message) or thinking,
            detail=(refusal or text(reason)) if stop is Stop.REFUSED else "",
            input_tokens=input_tokens,
            output_tokens=output_tokens,
            served_model=text(body.get("model")),
            response_id=text(body.get("id")),
        )

    async def _assemble(self, stream: AsyncIterator[Json]) -> Json:
        body: Json = {}
        pieces: dict[str, list[str]] = {"content": [], "reasoning": [], "refusal": []}
        reason = None
        async for chunk in stream:
            body |= {key: chunk[key] for key in ("id", "model", "usage", "error") if chunk.get(key)}
            for choice in tables(chunk.get("choices"))[:1]:
                delta = table(choice.get("delta"))
                content, thinking = _parts(delta.get("content", choice.get("text")))
                pieces["content"].append(content)
                pieces["reasoning"].append(_reasoning(delta) or thinking)
                pieces["refusal"].append(text(delta.get("refusal")))
                reason = choice.get("finish_reason") or reason
        if reason is None and "error" not in body:
            raise GarbledError("a stream that ended before its reply did")
        message = {key: "".join(parts) for key, parts in pieces.items()}
        return body | {"choices": [{"message": message, "finish_reason": reason}]}


def _reasoning(message: Json) -> str:
    return text(message.get("reasoning")) or text(message.get("reasoning_content"))


def _parts(content: object) -> tuple[str, str]:
    """The text and the thinking in a message's content, which some servers give as a list."""
    if content is None or isinstance(content, str):
        return content or "", ""
    if not isinstance(content, list):
        raise GarbledError(f"content that is no text: {content!r}")
    parts = tables(content)
    return (
        "".join(text(part.get("text")) for part in parts if part.get("type") == "text"),
        "".join(_parts(part.get("thinking"))[0] for part in parts),
    )
