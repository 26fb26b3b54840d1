"""OpenAI's chat, Responses and completions APIs, which Gemini and most other servers speak too."""

from collections.abc import AsyncIterator
from dataclasses import replace

import openai

from model_fixtures._features import NOUNS, chat_messages
from model_fixtures._providers import _chat, _responses
from model_fixtures._providers._explain import explain_feature
from model_fixtures._providers._faults import Fault
from model_fixtures._providers._hosted import HostedClient
from model_fixtures._providers._objections import refused_features
from model_fixtures._providers._request import RequestSettings
from model_fixtures._providers._wire import Json, as_dict
from model_fixtures.client import ModelFacts
from model_fixtures.errors import ErrorKind, ModelError, RequestChanged
from model_fixtures.markers import before_invented_problem, stop_sequences
from model_fixtures.messages import Prompt, Reply, Stop
from model_fixtures.options import OpenAIOptions
from model_fixtures.spec import ModelSpec

PATHS = {"chat": "/chat/completions", "responses": "/responses", "completions": "/completions"}


class OpenAIClient(HostedClient):
    _models_path = "/models"

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__(spec, openai, openai.AsyncOpenAI)
        assert isinstance(spec.options, OpenAIOptions)
        self._may_switch = "api" not in spec.options.model_fields_set
        self._logprobs = spec.options.logprobs
        if spec.options.api == "completions":
            self._cannot_send = {
                feature: f"The completions API has no field for {noun}."
                for feature, noun in NOUNS.items()
            }

    @property
    def facts(self) -> ModelFacts:
        facts = super().facts
        if self._settings.api == "responses":
            return replace(facts, sent={"api": "responses", **facts.sent})
        if self._settings.tools_need_responses:
            return replace(facts, sent={"api_for_tools": "responses", **facts.sent})
        return facts

    def _path(self, settings: RequestSettings) -> str:
        return PATHS[settings.api]

    def _fields(self, settings: RequestSettings) -> Json:
        effort, extra = self._options.reasoning_effort, self._options.extra_body
        fields: Json = {} if settings.temperature is None else {"temperature": settings.temperature}
        if settings.api != "responses":
            if effort:
                fields["reasoning_effort"] = effort
            return {settings.limit_field: settings.limit} | fields | extra
        fields = {"max_output_tokens": settings.limit} | fields | {"store": False} | extra
        if effort:
            fields["reasoning"] = as_dict(fields.get("reasoning")) | {"effort": effort}
        return fields

    def _body(self, prompt: Prompt, settings: RequestSettings) -> Json:
        body: Json = {"model": self._spec.id}
        api = settings.api
        messages = chat_messages(prompt, system_role=settings.system_role)
        if api == "completions":
            # Without the line break, a base model would go on with the question's last number.
            body["prompt"] = f"{prompt.joined}\n"
            body["stop"] = stop_sequences(prompt.user)
        elif api == "responses":
            if messages[0]["role"] == "system":
                body["instructions"] = messages.pop(0)["content"]
            body["input"] = messages
        else:
            body["messages"] = messages
        if settings.stream:
            body["stream"] = True
            if api != "responses":
                body["stream_options"] = {"include_usage": True}
        body |= self._fields(settings)
        if api == "responses":
            return _responses.with_features(body, prompt, logprobs=self._logprobs)
        # llama.cpp refuses the three together.
        if self._logprobs and not (settings.stream and prompt.tools):
            body.setdefault("logprobs", 1 if api == "completions" else True)
            if body["logprobs"] is True and settings.top_logprobs:
                body.setdefault("top_logprobs", 1)
        return _chat.with_features(body, prompt)

    def _read_fault(self, fault: Fault, prompt: Prompt, sent: RequestSettings) -> Reply:
        # A whole wave of chat requests gets the same refusal, also after the first has switched.
        was_chat = sent.api == "chat"
        words = self._quoted(fault.message)
        if not was_chat and self._settings.api == "chat" and fault.kind is ErrorKind.UNREACHABLE:
            # It sent the tools to an API that it does not pass on.
            raise explain_feature(["tools"], fault, words)
        if not (was_chat and _responses.is_needed(fault, self._spec.id)):
            return super()._read_fault(fault, prompt, sent)
        cause = (
            f"{self._endpoint.base_url} does not serve {self._spec.id} through the chat API "
            f"(HTTP {fault.status}: {words})."
        )
        refused = refused_features(fault, prompt, self._spec.id)
        if refused == ["tools"] and self._may_switch:
            self._settings = replace(self._settings, tools_need_responses=True)
            raise RequestChanged(ErrorKind.SERVER, cause)
        self._check_objection(fault, prompt, sent)
        if not self._may_switch:
            raise ModelError(ErrorKind.REJECTED, f"{cause} Use --model-option api=responses.")
        self._settings = replace(self._settings, api="responses")
        raise RequestChanged(ErrorKind.SERVER, cause)

    def _read_body(self, body: Json, prompt: Prompt, sent: RequestSettings) -> Reply:
        if _responses.is_response(body):
            body = _responses.with_plain_error(body)
        reply = super()._read_body(body, prompt, sent)
        if sent.api == "completions" and reply.stop is Stop.TOKEN_LIMIT:
            # It answered and went on, in a way that no stop sequence foresaw.
            own = before_invented_problem(reply.text, prompt.user)
            return reply if own == reply.text else replace(reply, text=own, stop=Stop.DONE)
        return reply

    def _reply(self, body: Json) -> Reply:
        return _responses.reply_of(body) if _responses.is_response(body) else _chat.reply_of(body)

    async def _assemble(self, stream: AsyncIterator[Json], sent: RequestSettings) -> Json:
        if sent.api == "responses":
            return await _responses.assemble(stream)
        return await _chat.assemble(stream)
