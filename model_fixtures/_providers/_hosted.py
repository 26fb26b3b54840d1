"""One attempt at a hosted model, and what each answer to it means."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Mapping
from dataclasses import replace
from types import ModuleType
from typing import Any

import httpx2

from model_fixtures._features import check_sendable
from model_fixtures._providers import _objections
from model_fixtures._providers._connection import Connection, fault_of
from model_fixtures._providers._evidence import (
    shows_thinking,
    stopped_by_limit,
    with_cache_counts,
    without_false_zeros,
)
from model_fixtures._providers._explain import explain_fault, explain_feature, explain_logprobs
from model_fixtures._providers._faults import Fault, error_in
from model_fixtures._providers._prompt_cuts import PromptCuts, cut_detail
from model_fixtures._providers._request import (
    RequestSettings,
    adapted,
    first_settings,
    with_reasoning_limit,
)
from model_fixtures._providers._server_window import ServerWindow
from model_fixtures._providers._window import Window, is_full_cache, is_overflow, names_window
from model_fixtures._providers._wire import GarbledError, Json, as_dict, events, parse
from model_fixtures._traits import limits_of
from model_fixtures.client import LIMIT_FIELDS, ModelFacts
from model_fixtures.credentials import without_secrets
from model_fixtures.errors import ErrorKind, LimitRaised, ModelError, RequestChanged, ServerFull
from model_fixtures.messages import Feature, Prompt, Reply, Stop
from model_fixtures.options import HostedOptions, OpenAIOptions
from model_fixtures.spec import ModelSpec
from model_fixtures.windows import is_window


class HostedClient(Connection, ABC):
    """A provider gives its paths, the body of a request, and how to read a reply."""

    def __init__(self, spec: ModelSpec, sdk: ModuleType, sdk_client: Callable[..., Any]) -> None:
        super().__init__(spec, sdk, sdk_client)
        assert isinstance(spec.options, HostedOptions)
        self._options = spec.options
        self._cannot_send: Mapping[Feature, str] = {}
        self._settings = first_settings(spec, spec.options)
        self._window = Window(spec.options.context_window or limits_of(spec.id).window)
        self._cuts = PromptCuts()
        self._server_window = ServerWindow(spec.id, self._endpoint.base_url, self._get)
        self._submitted: dict[str, tuple[Prompt, RequestSettings]] = {}
        self._recalled: set[str] = set()

    @abstractmethod
    def _path(self, settings: RequestSettings) -> str: ...

    @abstractmethod
    def _fields(self, settings: RequestSettings) -> Json:
        """Return the fields of the body that shape the reply and are alike for all prompts."""

    @abstractmethod
    def _body(self, prompt: Prompt, settings: RequestSettings) -> Json: ...

    @abstractmethod
    def _reply(self, body: Json) -> Reply:
        """Raise GarbledError if the body holds no reply."""

    @abstractmethod
    async def _assemble(self, stream: AsyncIterator[Json], sent: RequestSettings) -> Json:
        """Return the body that a stream adds up to."""

    @property
    def facts(self) -> ModelFacts:
        sent = without_secrets(self._fields(self._settings)) | self._headers(self._settings)
        if not self._settings.system_role:
            sent["system_role"] = False
        if self._settings.stream and not self._options.stream:
            sent["stream"] = True
        if self._window.smallest_limit is not None:
            sent["clipped_to_context_window"] = self._window.size
            sent["smallest_token_limit"] = self._window.smallest_limit
        return ModelFacts(sent=sent, retires=self._retires, cannot_send=self._cannot_send)

    async def ask(self, prompt: Prompt) -> Reply:
        check_sendable(prompt, self._cannot_send)
        sent = self._settings_for(prompt)
        if prompt.tools:
            sent = sent.for_tools()
        with self._as_model_errors():
            try:
                response = await self._post(self._path(sent), self._body(prompt, sent), sent)
            except self._status_errors as error:
                return self._read_fault(fault_of(error.response), prompt, sent)
            try:
                if response.headers.get("content-type", "").startswith("text/event-stream"):
                    body = await self._assemble(events(response), sent)
                else:
                    body = parse(await response.aread())
            finally:
                await response.aclose()
            reply = self._read_body(body, prompt, sent)
        # Azure's Responses API names only the deployment in its body.
        if served := response.headers.get("x-ms-served-model", "").strip():
            reply = replace(reply, served_model=served)
        if self._spec.url:
            reply = await self._server_window.checked(reply, body, sent.limit)
        self._start_retirement_lookup()
        return reply

    async def unsent_request(self, prompt: Prompt, sent: Mapping[str, Any]) -> httpx2.Request:
        """Return the request that a client with these `facts.sent` would make."""
        if field := next((name for name in LIMIT_FIELDS if name in sent), None):
            self._settings = replace(
                self._settings,
                temperature=sent.get("temperature"),
                limit_field=field,
                limit=sent[field],
                system_role=sent.get("system_role", True),
                stream=sent.get("stream", self._settings.stream),
                api=sent.get("api", self._settings.api),
            )
        settings = self._settings_for(prompt)
        if prompt.tools and sent.get("api_for_tools"):
            settings = replace(settings, api="responses")
        body = self._body(prompt, settings)
        return await self._capture_request(self._path(settings), body, settings)

    def _settings_for(self, prompt: Prompt) -> RequestSettings:
        limit = self._window.limit_for(prompt, self._settings.limit)
        return replace(self._settings, limit=limit)

    def _read_body(self, body: Json, prompt: Prompt, sent: RequestSettings) -> Reply:
        """Return the reply in a 200, which may hold an error all the same."""
        if error := error_in(body):
            try:
                return self._read_fault(Fault.of_error(error), prompt, sent)
            except ModelError as failure:
                if failure.kind is ErrorKind.SERVER and failure.retry_after is None:
                    failure.kind = ErrorKind.GARBLED
                raise
        usage = as_dict(body.get("usage"))
        reply = without_false_zeros(with_cache_counts(self._reply(body), usage))
        if reply.stop is Stop.DONE and _objections.disowns_reply(reply.detail):
            if not (prompt.features or _objections.has_looped(reply.detail)):
                raise GarbledError(f"the unknown stop reason {reply.detail!r}")
            # The server has disowned what the model wrote, so none of it may be graded.
            detail = self._quoted(": ".join(filter(None, (reply.detail, reply.text))))
            return replace(reply, text="", tool_calls=(), detail=detail)
        if tokens := reply.input_tokens:
            ended_early = (
                reply.stop is Stop.TOKEN_LIMIT and 0 < (reply.output_tokens or 0) < sent.limit / 2
            )
            fills_window = tokens < len(prompt.joined) and is_window(tokens, self._cuts.most_tokens)
            if self._cuts.was_cut(prompt, tokens) or (ended_early and fills_window):
                stop = Stop.PROMPT_CUT if reply.stop is Stop.DONE else Stop.CONTEXT_WINDOW
                return replace(reply, stop=stop, detail=cut_detail(tokens))
        if stopped_by_limit(reply, sent.limit):
            reply = replace(reply, stop=Stop.TOKEN_LIMIT)
        if reply.stop is Stop.TOKEN_LIMIT:
            return self._read_cut_off(reply, prompt, sent, thought=shows_thinking(reply, usage))
        return replace(reply, detail=self._quoted(reply.detail)) if reply.detail else reply

    def _read_cut_off(
        self, reply: Reply, prompt: Prompt, sent: RequestSettings, *, thought: bool
    ) -> Reply:
        """A reply that reached its limit stands only if symgate could not have given it more."""
        if thought:
            before = self._settings
            self._settings = with_reasoning_limit(self._spec, before)
            if self._settings.limit > before.limit:
                message = "Thinking used up the token limit."
                raise self._retry_error(ErrorKind.GARBLED, message, reply)
        if sent.limit >= self._settings.limit:
            return reply
        widened = self._window.widen(prompt, sent.limit, reply.input_tokens)
        if widened or self._settings_for(prompt).limit > sent.limit:
            message = f"A reply was cut off at {sent.limit} tokens. There was room for more."
            raise self._retry_error(ErrorKind.GARBLED, message, reply)
        detail = f"The token limit was clipped to {sent.limit} to fit the context window."
        return replace(reply, detail=detail)

    def _read_fault(self, fault: Fault, prompt: Prompt, sent: RequestSettings) -> Reply:
        """Return the reply that an error about the prompt stands for. Raise any other error."""
        message = fault.message
        words = self._quoted(message)
        if fault.is_cut_off:
            reply = Reply("", Stop.TOKEN_LIMIT, detail=words)
            return self._read_cut_off(reply, prompt, sent, thought=True)
        if _objections.blames_reply(fault, prompt):
            return Reply("", detail=words)
        self._check_objection(fault, prompt, sent)
        ran_out = is_overflow(message) and (fault.first_status >= 500 or is_full_cache(message))
        if ran_out or fault.kind is ErrorKind.REJECTED:
            if fault.is_policy_refusal:
                return Reply("", Stop.REFUSED, detail=words)
            if settings := adapted(self._spec, self._settings, sent, message):
                self._settings = settings
                raise self._retry_error(
                    ErrorKind.SERVER, f"A default was refused, and changed: {words}"
                )
            if is_overflow(fault.body):
                if self._window.shrink(prompt, sent.limit, message):
                    raise self._retry_error(ErrorKind.SERVER, f"The request did not fit: {words}")
                reply = Reply(
                    "", Stop.CONTEXT_WINDOW, detail=words, input_tokens=0, output_tokens=0
                )
                if ran_out and not names_window(message):
                    raise ServerFull(
                        f"{self._endpoint.base_url} ran out of context: {words}", reply
                    )
                return reply
        rejected, first_limit = fault.kind is ErrorKind.REJECTED, self._spec.max_tokens
        if sent.limit > first_limit and (rejected or fault.kind is ErrorKind.QUOTA):
            self._settings = replace(self._settings, limit=first_limit, limit_may_rise=False)
            raise RequestChanged(ErrorKind.SERVER, f"A higher token limit was refused: {words}")
        if rejected and prompt.features and _objections.is_unexplained(fault, self._fields(sent)):
            raise explain_feature(prompt.features, fault, words) from None
        raise explain_fault(fault, words, self._spec, self._endpoint) from None

    def _check_objection(self, fault: Fault, prompt: Prompt, sent: RequestSettings) -> None:
        """Servers refuse these under any status, so their words come before all other readings."""
        words = self._quoted(fault.message)
        logprobs = isinstance(self._options, OpenAIOptions) and self._options.logprobs
        if logprobs and _objections.refuses_logprobs(fault, self._spec.id):
            if sent.top_logprobs and "top_logprobs" in fault.body:
                self._settings = replace(self._settings, top_logprobs=False)
                raise RequestChanged(ErrorKind.SERVER, f"top_logprobs was refused: {words}")
            raise explain_logprobs(fault, words, self._endpoint) from None
        if refused := _objections.refused_features(fault, prompt, self._spec.id):
            raise explain_feature(refused, fault, words) from None

    def _retry_error(
        self, kind: ErrorKind, message: str, paid: Reply | None = None
    ) -> RequestChanged:
        change = RequestChanged(kind, message)
        if self._settings.limit > self._spec.max_tokens:
            change = LimitRaised(kind, message, self._settings.limit)
        change.discarded = paid
        return change
