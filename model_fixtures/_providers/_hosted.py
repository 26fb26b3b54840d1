"""One attempt over either official SDK, and what each way of failing means.

The SDK does authentication, headers, proxies and transport. Bodies go in and out as plain JSON:
its typed layer costs CPU on every request, and lets malformed replies through anyway.
"""

import asyncio
import re
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from types import ModuleType
from typing import Any
from urllib.parse import quote

import aiohttp
import httpx2

from model_fixtures._endpoint import endpoint_of
from model_fixtures._providers._evidence import Evidence, shows_thinking, stopped_by_limit
from model_fixtures._providers._explain import explain_fault, explain_loss
from model_fixtures._providers._faults import Fault, readable
from model_fixtures._providers._prompt_cuts import PromptCuts, cut_detail
from model_fixtures._providers._request import (
    RequestSettings,
    adapted,
    first_settings,
    for_a_reasoner,
)
from model_fixtures._providers._server_window import ServerWindow
from model_fixtures._providers._unwrap import error_in
from model_fixtures._providers._usage import with_cache_counts, without_false_zeros
from model_fixtures._providers._window import Window, is_full_cache, is_overflow, names_window
from model_fixtures._providers._wire import (
    GarbledError,
    Json,
    encode,
    events,
    lines,
    parse,
    table,
    text,
)
from model_fixtures._traits import limits_of
from model_fixtures.client import ModelFacts
from model_fixtures.credentials import without_secrets
from model_fixtures.errors import (
    Crowded,
    Doubtful,
    ErrorKind,
    LimitRaised,
    ModelError,
    RequestChanged,
    SetupError,
)
from model_fixtures.messages import Prompt, Reply, Stop
from model_fixtures.options import HostedOptions
from model_fixtures.redaction import redactor
from model_fixtures.spec import ModelSpec, Provider

_CONNECTIONS = 10_000
_CONNECT_SECONDS = 10
_IDLE_SECONDS = 4  # uvicorn, and so vLLM, closes an idle connection after 5.
_LOOKUP_SECONDS = 2
_SLOWEST_SECONDS = 1600  # What the engine allows a model that turns out to reason.


class HostedClient(ABC):
    """A provider gives its paths, the body of a request, and how to read a reply."""

    _ask_path: str
    _models_path: str

    def __init__(self, spec: ModelSpec, sdk: ModuleType, sdk_client: Callable[..., Any]) -> None:
        assert isinstance(spec.options, HostedOptions)
        self._spec, self._options = spec, spec.options
        self._endpoint = endpoint = endpoint_of(spec)
        self._redact = redactor(spec)
        self._settings = first_settings(spec, spec.options)
        self._window = Window(spec.options.context_window or limits_of(spec.id).window)
        self._cuts = PromptCuts()
        self._server_window = ServerWindow(spec.id, endpoint.base_url, self._get)
        self._evidence = Evidence()
        self._submitted: dict[str, tuple[Prompt, RequestSettings]] = {}
        self._recalled: set[str] = set()
        self._retires: str | None = None
        self._lookup: asyncio.Task[None] | None = None
        self._status_error = sdk.APIStatusError
        self._losses = (sdk.APIConnectionError, httpx2.HTTPError, aiohttp.ClientError, OSError)
        self._withheld = dict.fromkeys(endpoint.withheld, sdk.Omit())
        # The engine times an attempt. This only keeps any other call from hanging for ever.
        timeout = httpx2.Timeout(
            2 * max(spec.timeout or 0, _SLOWEST_SECONDS), connect=_CONNECT_SECONDS
        )
        try:
            transport = sdk.DefaultAioHttpClient(
                verify=endpoint.tls or True,
                limits=httpx2.Limits(max_connections=_CONNECTIONS, keepalive_expiry=_IDLE_SECONDS),
            )
        except (ValueError, OSError, ImportError, httpx2.InvalidURL) as error:
            raise SetupError(
                f"No HTTP client could be made: {self._quoted(str(error))} "
                "Check HTTPS_PROXY, HTTP_PROXY, ALL_PROXY, NO_PROXY and SSL_CERT_FILE."
            ) from None
        self._sdk = sdk_client(
            # With no key the SDK would look for one of the user's. This one is withheld.
            api_key=endpoint.key or "none",
            base_url=endpoint.base_url,
            default_headers=endpoint.headers,
            default_query=endpoint.query,
            max_retries=0,
            timeout=timeout,
            http_client=transport,
        )

    @abstractmethod
    def _fields(self, settings: RequestSettings) -> Json:
        """All of a request's body but the model, the prompt and streaming."""

    @abstractmethod
    def _body(self, prompt: Prompt, settings: RequestSettings, *, stream: bool) -> Json: ...

    @abstractmethod
    def _reply(self, body: Json) -> Reply:
        """Raises GarbledError if the body holds none."""

    @abstractmethod
    async def _assemble(self, stream: AsyncIterator[Json]) -> Json:
        """The body that a stream adds up to."""

    def _headers(self, settings: RequestSettings) -> dict[str, str]:
        return {}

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
        return ModelFacts(sent=sent, retires=self._retires)

    async def ask(self, prompt: Prompt) -> Reply:
        sent = self._settings_for(prompt)
        stream = sent.stream
        with self._translating():
            try:
                response = await self._post(
                    self._ask_path, self._body(prompt, sent, stream=stream), sent, stream=stream
                )
            except self._status_error as error:
                return self._refusal(_fault_of(error.response), prompt, sent)
            try:
                if response.headers.get("content-type", "").startswith("text/event-stream"):
                    body = await self._assemble(self._server_window.watching(events(response)))
                else:
                    body = parse(await response.aread())
            finally:
                await response.aclose()
            reply = self._outcome(body, prompt, sent)
        if self._spec.url:
            reply = await self._server_window.checked(reply, body, sent.limit)
        self._look_up_model()
        return reply

    async def close(self) -> None:
        if self._lookup:
            await asyncio.wait([self._lookup])
        await self._sdk.close()

    def _settings_for(self, prompt: Prompt) -> RequestSettings:
        limit = self._window.limit_for(prompt, self._settings.limit)
        return replace(self._settings, limit=limit)

    def _outcome(self, body: Json, prompt: Prompt | None, sent: RequestSettings) -> Reply:
        """The reply in a 200, which may hold an error all the same."""
        if error := error_in(body):
            try:
                return self._refusal(Fault.of_error(error), prompt, sent)
            except ModelError as failure:
                if failure.kind is ErrorKind.SERVER and failure.retry_after is None:
                    raise ModelError(ErrorKind.GARBLED, failure.message) from None
                raise
        usage = table(body.get("usage"))
        reply = with_cache_counts(self._reply(body), usage)
        if self._evidence.no_model_ran(prompt, reply):
            said = self._quoted(reply.text) or "an empty reply"
            raise Doubtful(
                f"{self._endpoint.base_url} counted no prompt tokens, so no model ran: {said}",
                without_false_zeros(reply),
            )
        reply = without_false_zeros(reply)
        if prompt and (tokens := reply.input_tokens):
            ended_early = (
                reply.stop is Stop.TOKEN_LIMIT and 0 < (reply.output_tokens or 0) < sent.limit / 2
            )
            no_room = ended_early and self._cuts.may_be_window(prompt, tokens)
            if self._cuts.was_cut(prompt, tokens, reply.cache_read_tokens) or no_room:
                stop = Stop.PROMPT_CUT if reply.stop is Stop.DONE else Stop.CONTEXT_WINDOW
                return replace(reply, stop=stop, detail=cut_detail(tokens))
        if stopped_by_limit(reply, sent.limit):
            reply = replace(reply, stop=Stop.TOKEN_LIMIT)
        if reply.stop is Stop.TOKEN_LIMIT and prompt:
            return self._cut_off(reply, prompt, sent, thought=shows_thinking(reply, usage))
        return replace(reply, detail=self._quoted(reply.detail)) if reply.detail else reply

    def _cut_off(
        self, reply: Reply, prompt: Prompt, sent: RequestSettings, *, thought: bool
    ) -> Reply:
        """A reply that reached its limit stands only if symgate could not have given it more."""
        if thought:
            before, self._settings = self._settings, for_a_reasoner(self._spec, self._settings)
            if self._settings.limit > before.limit:
                raise self._changed(ErrorKind.GARBLED, "Thinking used up the token limit.", reply)
        if sent.limit >= self._settings.limit:
            return reply
        widened = self._window.widen(prompt, sent.limit, reply.input_tokens)
        if widened or self._settings_for(prompt).limit > sent.limit:
            message = f"A reply was cut off at {sent.limit} tokens. There was room for more."
            raise self._changed(ErrorKind.GARBLED, message, reply)
        detail = f"The token limit was clipped to {sent.limit} to fit the context window."
        return replace(reply, detail=detail)

    def _refusal(self, fault: Fault, prompt: Prompt | None, sent: RequestSettings) -> Reply:
        """The reply that an error stands for, if it is about the prompt. Otherwise it is raised."""
        message = fault.message
        words = self._quoted(message)
        ran_out = is_overflow(message) and (fault.first_status >= 500 or is_full_cache(message))
        if ran_out or fault.kind is ErrorKind.REJECTED:
            if fault.is_policy_refusal:
                return Reply("", Stop.REFUSED, detail=words)
            if settings := adapted(self._spec, self._settings, sent, message):
                self._settings = settings
                raise self._changed(
                    ErrorKind.SERVER, f"A default was refused, and changed: {words}"
                )
            if is_overflow(fault.body):
                if prompt is None or self._window.shrink(prompt, sent.limit, message):
                    raise self._changed(ErrorKind.SERVER, f"The request did not fit: {words}")
                reply = Reply(
                    "", Stop.CONTEXT_WINDOW, detail=words, input_tokens=0, output_tokens=0
                )
                if ran_out and not names_window(message):
                    raise Crowded(f"{self._endpoint.base_url} ran out of context: {words}", reply)
                return reply
            if fault.is_cut_off:
                reply = Reply("", Stop.TOKEN_LIMIT, detail=words)
                return self._cut_off(reply, prompt, sent, thought=True) if prompt else reply
        if sent.limit > self._spec.max_tokens and fault.kind in (
            ErrorKind.REJECTED,
            ErrorKind.QUOTA,
        ):
            self._settings = replace(
                self._settings, limit=self._spec.max_tokens, limit_may_rise=False
            )
            raise RequestChanged(ErrorKind.SERVER, f"A higher token limit was refused: {words}")
        raise explain_fault(fault, words, self._spec, self._endpoint) from None

    def _changed(self, kind: ErrorKind, message: str, paid: Reply | None = None) -> RequestChanged:
        change = RequestChanged(kind, message)
        if self._settings.limit > self._spec.max_tokens:
            change = LimitRaised(kind, message, self._settings.limit)
        change.discarded = paid
        return change

    async def _post(
        self, path: str, body: Json, settings: RequestSettings, *, stream: bool = False
    ) -> httpx2.Response:
        response: httpx2.Response = await self._sdk.post(
            path,
            cast_to=httpx2.Response,
            content=encode(body),
            options={"headers": self._withheld | self._headers(settings)},
            stream=stream,
        )
        return response

    async def _get(self, path: str, **query: object) -> Json:
        with self._translating():
            options = {"headers": self._withheld, "params": query}
            return parse(
                (await self._sdk.get(path, cast_to=httpx2.Response, options=options)).content
            )

    async def _rows(self, path: str) -> AsyncIterator[Json]:
        """The lines of a JSONL file, as they arrive. A damaged one is left to be asked again."""
        with self._translating():
            response = await self._sdk.get(
                path, cast_to=httpx2.Response, options={"headers": self._withheld}, stream=True
            )
            try:
                if "html" in response.headers.get("content-type", ""):
                    raise GarbledError("a web page in place of a batch's results")
                async for line in lines(response):
                    with suppress(GarbledError):
                        yield parse(line)
            finally:
                await response.aclose()

    @contextmanager
    def _translating(self) -> Iterator[None]:
        """Turns every failure into a ModelError, without the cause: that holds the request."""
        try:
            yield
        except GarbledError as error:
            message = f"{self._endpoint.base_url} answered 200 with {self._quoted(str(error))}"
            raise ModelError(ErrorKind.GARBLED, message) from None
        except self._status_error as error:
            fault = _fault_of(error.response)
            words = self._quoted(fault.message)
            raise explain_fault(fault, words, self._spec, self._endpoint) from None
        except self._losses as error:
            raise explain_loss(error, self._quoted, self._endpoint) from None

    def _quoted(self, words: str) -> str:
        return readable(self._redact(words))

    def _look_up_model(self) -> None:
        """Ask once, in the background, for a retirement date. Only two providers give one."""
        if not (self._lookup or self._spec.url or self._spec.provider is Provider.GEMINI):
            self._lookup = asyncio.create_task(self._read_retirement())

    async def _read_retirement(self) -> None:
        with suppress(ModelError, TimeoutError):
            async with asyncio.timeout(_LOOKUP_SECONDS):
                model = await self._get(f"{self._models_path}/{quote(self._spec.id, safe=':')}")
            date = text(model.get("shutdown_date") or model.get("retires_at"))
            if re.match(r"\d{4}-\d\d-\d\d", date):
                self._retires = date[:10]


def _fault_of(response: httpx2.Response) -> Fault:
    return Fault(response.status_code, response.text, response.headers)
