"""The server's state, its thread, and the way from a request to its answer."""

import asyncio
import json
import re
import threading
import time
import uuid
from collections import Counter
from dataclasses import replace
from functools import partial

from aiohttp import web

from tests.loopback import _script as script
from tests.loopback._anthropic import Anthropic
from tests.loopback._batches import AnthropicBatches, OpenAIBatches
from tests.loopback._clouds import Azure, AzureResponses, Bedrock, Vertex, event_stream, signer_of
from tests.loopback._http import key_of, respond, server_sent
from tests.loopback._openai import Compatible, Gemini, OpenAI
from tests.loopback._responses import CompatibleResponses, Responses
from tests.loopback._said import said_to
from tests.loopback._script import Ask, Delay, Raw, Say

_ROOTS = {
    "openai": "/v1",
    "compatible": "/compatible/v1",
    "gemini": "/gemini",
    "anthropic": "/anthropic",
    "azure": "/azure",
    "bedrock": "/bedrock",
    "vertex": "/vertex/v1",
}
_VARIABLES = {
    "openai": ("OPENAI_BASE_URL", "OPENAI_API_KEY"),
    "anthropic": ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"),
    "gemini": ("GOOGLE_GEMINI_BASE_URL", "GOOGLE_API_KEY"),
    "azure": ("AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_KEY"),
    "bedrock": ("ANTHROPIC_BEDROCK_BASE_URL", "AWS_BEARER_TOKEN_BEDROCK"),
    "vertex": ("ANTHROPIC_VERTEX_BASE_URL", "VERTEX_TOKEN"),
}
_RETIRED = ("gpt-3.5-turbo-0125", "gpt-4-0125-preview", "claude-3-haiku-20240307", "gemini-1.0-pro")


class Loopback:
    def __init__(self, hook=None, *, delay=0.0, admit=None, port=0, tls=None, keep_log=True):
        self.hook, self.delay, self.admit, self.port = hook, delay, admit, port
        self.key = "sk-loopback-Zx81Qw7Lm2Vb9Ty4"
        self.aws_keys = {}
        self.served_model, self.refusal_delay = None, 0.0
        self.fingerprint = None
        self.response_id = lambda ask: f"reply-{self._nonce}-{ask.number}"
        self.retired, self.retires = set(_RETIRED), {}
        self.responses_only = set()
        self.window = self.most_tokens = None
        self.hold_batches, self.fail_batches, self.lose_batch_ids = False, None, False
        self.batch_hook = self.queue_rows = None
        self.log, self.batches, self.lookups = [], {}, []
        self.in_flight = self.requests = self.peak = 0
        self._tls, self._keep_log = tls, keep_log
        self._attempts = Counter()
        self._nonce = uuid.uuid4().hex[:8]
        self._hook_errors = []

    def url(self, provider="compatible"):
        return f"http{'s' if self._tls else ''}://127.0.0.1:{self.port}{_ROOTS[provider]}"

    def env(self, provider=None):
        variables = {"NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}
        for name in [provider] if provider else ("openai", "anthropic", "gemini"):
            url, key = _VARIABLES[name]
            variables |= {url: self.url(name), key: self.key}
        return variables

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._stop(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        # A broken hook would otherwise pass for a server's 500.
        if self._hook_errors:
            raise self._hook_errors[0]

    async def _start(self):
        app = web.Application(client_max_size=2**28)
        for dialect, root, paths in (
            (OpenAI(), "/v1", ("chat/completions", "completions")),
            (Compatible(), "/compatible/v1", ("chat/completions", "completions")),
            (Gemini(), "/gemini/v1beta/openai", ("chat/completions",)),
            (Anthropic(), "/anthropic/v1", ("messages",)),
        ):
            for path in paths:
                app.router.add_post(f"{root}/{path}", partial(self._serve, dialect))
            app.router.add_get(f"{root}/models/{{id:.+}}", partial(self._model, dialect))
            if dialect.name != "gemini":
                kind = AnthropicBatches if dialect.name == "anthropic" else OpenAIBatches
                kind(self, dialect).add_routes(app, root)
        for dialect, path in (
            (Responses(), "/v1/responses"),
            (CompatibleResponses(), "/compatible/v1/responses"),
            (Azure(), "/azure/openai/v1/chat/completions"),
            (AzureResponses(), "/azure/openai/v1/responses"),
            (Bedrock(), "/bedrock/model/{model}/{call:invoke|invoke-with-response-stream}"),
            (Vertex(), f"/vertex/v1/{Vertex.path}"),
        ):
            app.router.add_post(path, partial(self._serve, dialect))
        app.router.add_get("/stats", self._stats)
        self._runner = web.AppRunner(
            app, access_log=None, handler_cancellation=True, shutdown_timeout=0.01
        )
        await self._runner.setup()
        await web.TCPSite(
            self._runner, "127.0.0.1", self.port, backlog=4096, ssl_context=self._tls
        ).start()
        self.port = self._runner.addresses[0][1]

    async def _stop(self):
        await self._runner.cleanup()
        left = asyncio.all_tasks() - {asyncio.current_task()}
        for task in left:
            task.cancel()
        await asyncio.gather(*left, return_exceptions=True)

    async def _stats(self, request):
        return web.json_response({"requests": self.requests, "peak": self.peak})

    async def _model(self, dialect, request):
        model = request.match_info["id"]
        self.lookups.append(model)
        refusal = self.refuse_key(dialect, request.headers) or self._refuse_model(dialect, model)
        return respond(refusal or Raw(dialect.model(model, self.retires.get(model))))

    async def _serve(self, dialect, request):
        content = await request.read()
        body = json.loads(content)
        if model := request.match_info.get("model"):  # A cloud has these in its address.
            if "model" in body:
                return respond(dialect.error(400, "model: Extra inputs are not permitted"))
            body |= {"model": model, "stream": "stream" in request.match_info["call"]}
        ask = self.receive(dialect, body, request)
        ask.signer = signer_of(request, content, self.aws_keys)
        if self.admit is not None and self.in_flight >= self.admit:
            if self.refusal_delay:
                await asyncio.sleep(self.refusal_delay)
            ask.status, ask.ended = 429, time.monotonic()
            return respond(dialect.error(429, "Too many requests at once."))
        self.in_flight += 1
        self.peak = max(self.peak, self.in_flight)
        try:
            action, seconds = self.decide(dialect, ask)
            if seconds:
                await asyncio.sleep(seconds)
            if isinstance(action, script.Hold):
                while not action.until():
                    await asyncio.sleep(0.01)
                action = action.then or Say()
            if isinstance(action, script.Hang):
                await asyncio.Event().wait()
            if isinstance(action, script.Drop):
                request.transport.abort()
                return web.Response()
            raw = self.render(dialect, ask, action)
            ask.status = raw.status
            return respond(raw)
        finally:
            self.in_flight -= 1
            ask.ended = time.monotonic()

    def receive(self, dialect, body, request, batch=None, path=None):
        self.requests += 1
        ask = Ask(
            dialect.name,
            body["model"],
            *dialect.prompt(body),
            body=body,
            headers=request.headers,
            query=request.query,
            path=path or request.path,
            batch=batch,
            number=self.requests,
            in_flight=self.in_flight + 1,
            started=time.monotonic(),
            **dialect.features(body),
        )
        if self._keep_log:
            self.log.append(ask)
        return ask

    def decide(self, dialect, ask):
        """What to do with a request, and after how many seconds."""
        if refusal := self._refuse(dialect, ask):
            return refusal, 0
        if self._keep_log:
            prompt = ask.model, ask.system, ask.user, repr(ask.schema), ask.tools
            self._attempts[prompt] += 1
            ask.attempt = self._attempts[prompt]
        try:
            action, seconds = self.hook and self.hook(ask), self.delay
        except Exception as error:
            self._hook_errors.append(error)
            raise
        while isinstance(action, Delay):
            action, seconds = action.then, seconds + action.seconds
        if action is None or isinstance(action, str):
            action = Say(action)
        ask.action = action() if isinstance(action, type) else action
        return ask.action, seconds

    def refuse_key(self, dialect, headers):
        if dialect.name != "compatible" and key_of(headers) != self.key:
            return dialect.bad_key(key_of(headers))
        return None

    def _refuse_model(self, dialect, model):
        if model in self.retired or not re.match(dialect.family, model):
            return dialect.no_model(model)
        return None

    def _refuse(self, dialect, ask):
        limit = ask.limit or 0
        bad_key = not ask.signer and self.refuse_key(dialect, ask.headers)
        if no := bad_key or self._refuse_model(dialect, ask.model):
            return no
        if ask.model in self.responses_only and not ask.path.endswith("/responses"):
            message = "This model is only supported in v1/responses and not in v1/chat/completions."
            return dialect.error(404, message)
        if objection := dialect.objection(ask):
            return dialect.error(400, objection)
        if self.most_tokens and limit > self.most_tokens:
            return dialect.too_many_tokens(self.most_tokens, limit)
        if self.window and ask.input_tokens + limit > self.window:
            return dialect.overflow(self.window, ask.input_tokens, limit)
        return None

    def render(self, dialect, ask, action):
        match action:
            case Raw():
                return action
            case script.Status(code, message, retry_after):
                headers = {} if retry_after is None else {"Retry-After": str(retry_after)}
                return replace(dialect.error(code, message), headers=headers)
            case script.Quota():
                return dialect.quota()
            case script.Overflow():
                return dialect.overflow(8192, 9000, ask.limit)
            case script.Html():
                return Raw("<html><h1>Sign in to go on</h1></html>", content_type="text/html")
        body = dialect.reply(ask, action, said_to(ask, action, self))
        if not ask.body.get("stream"):
            return Raw(body)
        encode = event_stream if dialect.name == "bedrock" else server_sent
        return encode(dialect.events(ask, body))
