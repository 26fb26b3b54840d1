"""OpenAI's chat, Responses and completions APIs, which Gemini and most other servers speak too."""

from collections.abc import AsyncIterator
from dataclasses import replace

import openai

from model_fixtures._providers import _responses
from model_fixtures._providers._faults import Fault
from model_fixtures._providers._hosted import HostedClient
from model_fixtures._providers._request import RequestSettings
from model_fixtures._providers._wire import GarbledError, Json, count, table, tables, text
from model_fixtures.client import ModelFacts
from model_fixtures.errors import ErrorKind, ModelError, RequestChanged
from model_fixtures.markers import before_invented_problem, stop_sequences
from model_fixtures.messages import Prompt, Reply, Stop
from model_fixtures.options import Api, OpenAIOptions
from model_fixtures.spec import ModelSpec

PATHS = {"chat": "/chat/completions", "responses": "/responses", "completions": "/completions"}

_RESPONSES_LIMIT = "max_output_tokens"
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
        self._api = spec.options.api
        self._may_switch = "api" not in spec.options.model_fields_set
        self._use(self._api)

    @property
    def facts(self) -> ModelFacts:
        facts = super().facts
        if self._api == "responses":
            return replace(facts, sent={"api": self._api, **facts.sent})
        return facts

    def _use(self, api: Api) -> None:
        self._api, self._ask_path = api, PATHS[api]
        if api == "responses":
            self._settings = replace(self._settings, limit_field=_RESPONSES_LIMIT)

    def _fields(self, settings: RequestSettings) -> Json:
        effort, extra = self._options.reasoning_effort, self._options.extra_body
        fields: Json = {} if settings.temperature is None else {"temperature": settings.temperature}
        if self._api != "responses":
            fields |= {"reasoning_effort": effort} if effort else {}
            return {settings.limit_field: settings.limit} | fields | extra
        fields = {_RESPONSES_LIMIT: settings.limit} | fields | {"store": False} | extra
        if effort:
            fields["reasoning"] = table(fields.get("reasoning")) | {"effort": effort}
        return fields

    def _body(self, prompt: Prompt, settings: RequestSettings, *, stream: bool) -> Json:
        body: Json = {"model": self._spec.id}
        system = prompt.system if settings.system_role else ""
        user = prompt.user if system else prompt.joined
        if self._api == "completions":
            # Without the line break, a base model would go on with the question's last number.
            body["prompt"] = f"{prompt.joined}\n"
            if stops := stop_sequences(prompt.user):
                body["stop"] = stops
        elif self._api == "responses":
            body |= {"instructions": system} if system else {}
            body["input"] = [{"role": "user", "content": user}]
        else:
            body["messages"] = [{"role": "system", "content": system}] if system else []
            body["messages"].append({"role": "user", "content": user})
        if stream:
            body["stream"] = True
            if self._api != "responses":
                body["stream_options"] = {"include_usage": True}
        return body | self._fields(settings)

    def _refusal(self, fault: Fault, prompt: Prompt | None, sent: RequestSettings) -> Reply:
        # A whole wave of chat requests gets the same refusal, also after the first has switched.
        was_chat = self._api != "completions" and sent.limit_field != _RESPONSES_LIMIT
        if not (was_chat and _responses.is_needed(fault, self._spec.id)):
            return super()._refusal(fault, prompt, sent)
        cause = (
            f"{self._endpoint.base_url} does not serve {self._spec.id} through the chat API "
            f"(HTTP {fault.status}: {self._quoted(fault.message)})."
        )
        if not self._may_switch:
            raise ModelError(ErrorKind.REJECTED, f"{cause} Use --model-option api=responses.")
        self._use("responses")
        raise RequestChanged(ErrorKind.SERVER, cause)

    def _outcome(self, body: Json, prompt: Prompt | None, sent: RequestSettings) -> Reply:
        if _responses.is_response(body):
            body = _responses.with_plain_error(body)
        reply = super()._outcome(body, prompt, sent)
        if self._api == "completions" and prompt and reply.stop is Stop.TOKEN_LIMIT:
            # It answered and went on, in a way that no stop sequence foresaw.
            own = before_invented_problem(reply.text, prompt.user)
            return reply if own == reply.text else replace(reply, text=own, stop=Stop.DONE)
        return reply

    def _reply(self, body: Json) -> Reply:
        if _responses.is_response(body):
            return _responses.reply_of(body)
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
        if self._api == "responses":
            return await _responses.assemble(stream)
        body: Json = {}
        pieces: dict[str, list[str]] = {"content": [], "reasoning": [], "refusal": []}
        end: Json = {}
        async for chunk in stream:
            body |= {key: chunk[key] for key in ("id", "model", "usage", "error") if chunk.get(key)}
            for choice in tables(chunk.get("choices"))[:1]:
                delta = table(choice.get("delta"))
                content, thinking = _parts(delta.get("content", choice.get("text")))
                pieces["content"].append(content)
                pieces["reasoning"].append(_reasoning(delta) or thinking)
                pieces["refusal"].append(text(delta.get("refusal")))
                end |= {key: choice[key] for key in ("finish_reason", "error") if choice.get(key)}
        if not end and "error" not in body:
            raise GarbledError("a stream that ended before its reply did")
        message = {key: "".join(parts) for key, parts in pieces.items()}
        return body | {"choices": [{"message": message} | end]}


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
