"""HTTP through either official SDK, with every failure turned into a ModelError.

The SDK does authentication, headers, proxies and transport. Bodies go in and out as plain JSON:
its typed layer costs CPU on every request, and lets malformed replies through anyway.
"""

import asyncio
import re
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import aclosing, contextmanager, suppress
from functools import cached_property
from types import ModuleType
from typing import Any
from urllib.parse import quote

import aiohttp
import httpx2

from model_fixtures._endpoint import endpoint_of
from model_fixtures._providers._explain import explain_connection_error, explain_fault
from model_fixtures._providers._faults import Fault
from model_fixtures._providers._request import RequestSettings
from model_fixtures._providers._wire import GarbledError, Json, as_str, encode, lines, parse
from model_fixtures.errors import ErrorKind, ModelError, SetupError
from model_fixtures.redaction import cleaner
from model_fixtures.spec import ModelSpec, Provider

_CONNECTIONS = 10_000
_CONNECT_SECONDS = 10
_IDLE_SECONDS = 4  # uvicorn, and so vLLM, closes an idle connection after 5.
_LOOKUP_SECONDS = 2
_SLOWEST_SECONDS = 1600  # What the engine allows a model that turns out to reason.


class Connection:
    _models_path: str

    def __init__(self, spec: ModelSpec, sdk: ModuleType, sdk_client: Callable[..., Any]) -> None:
        self._spec = spec
        self._endpoint = endpoint = endpoint_of(spec)
        self._quoted = cleaner(spec)
        self._retires: str | None = None
        self._lookup: asyncio.Task[None] | None = None
        self._status_errors = (sdk.APIStatusError, httpx2.HTTPStatusError)
        self._connection_errors = (
            sdk.APIConnectionError,
            httpx2.HTTPError,
            aiohttp.ClientError,
            OSError,
        )
        self._withheld = dict.fromkeys(endpoint.withheld, sdk.Omit())
        # The engine times an attempt. This only keeps any other call from hanging for ever.
        timeout = httpx2.Timeout(
            2 * max(spec.timeout or 0, _SLOWEST_SECONDS), connect=_CONNECT_SECONDS
        )
        try:
            self._http: httpx2.AsyncClient = sdk.DefaultAioHttpClient(
                timeout=timeout,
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
            http_client=self._http,
        )

    async def close(self) -> None:
        if self._lookup:
            await asyncio.wait([self._lookup])
        await self._sdk.close()

    def _headers(self, settings: RequestSettings) -> dict[str, str]:
        return {}

    @cached_property
    def _sdk_headers(self) -> dict[str, str]:
        given = self._sdk.auth_headers | self._sdk.default_headers | self._withheld
        latest = {name.lower(): (name, value) for name, value in given.items()}
        return {name: value for name, value in latest.values() if isinstance(value, str)}

    async def _post(self, path: str, body: Json, settings: RequestSettings) -> httpx2.Response:
        """The SDK's own `post` sends the same, and takes a sixth of a run's processor time."""
        request = self._http.build_request(
            "POST",
            f"{self._endpoint.base_url.rstrip('/')}/{path.lstrip('/')}",
            params=self._endpoint.query or None,
            headers=self._sdk_headers,
            content=encode(body),
        )
        request.headers.update(self._headers(settings))
        response = await self._http.send(request, stream=settings.stream)
        if not response.is_success:
            async with aclosing(response):
                await response.aread()
        return response.raise_for_status()

    async def _capture_request(
        self, path: str, body: Json, settings: RequestSettings
    ) -> httpx2.Request:
        """Return the request that `_post` would send. After this the client sends nothing."""
        held: list[httpx2.Request] = []

        async def hold(request: httpx2.Request) -> None:
            held.append(request)
            raise httpx2.RequestError("held back")

        self._http.event_hooks = {"request": [hold]}
        with suppress(*self._connection_errors):
            await self._post(path, body, settings)
        return held[0]

    async def _get(self, path: str, **query: object) -> Json:
        with self._as_model_errors():
            options = {"headers": self._withheld, "params": query}
            return parse(
                (await self._sdk.get(path, cast_to=httpx2.Response, options=options)).content
            )

    async def _get_rows(self, path: str) -> AsyncIterator[Json]:
        """Yield a JSONL file's lines as they arrive. A damaged one is left to be asked again."""
        with self._as_model_errors():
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
    def _as_model_errors(self) -> Iterator[None]:
        """Turn every failure into a ModelError, without its cause, which holds the request."""
        try:
            yield
        except GarbledError as error:
            message = f"{self._endpoint.base_url} answered 200 with {self._quoted(str(error))}"
            raise ModelError(ErrorKind.GARBLED, message) from None
        except self._status_errors as error:
            fault = fault_of(error.response)
            words = self._quoted(fault.message)
            raise explain_fault(fault, words, self._spec, self._endpoint) from None
        except self._connection_errors as error:
            raise explain_connection_error(error, self._quoted, self._endpoint) from None

    def _start_retirement_lookup(self) -> None:
        """Ask once, in the background, for a retirement date. Only two providers give one."""
        gives_date = self._spec.provider in (Provider.OPENAI, Provider.ANTHROPIC)
        if gives_date and not (self._lookup or self._spec.url):
            self._lookup = asyncio.create_task(self._read_retirement())

    async def _read_retirement(self) -> None:
        with suppress(ModelError, TimeoutError):
            async with asyncio.timeout(_LOOKUP_SECONDS):
                model = await self._get(f"{self._models_path}/{quote(self._spec.id, safe=':')}")
            date = as_str(model.get("shutdown_date") or model.get("retires_at"))
            if re.match(r"\d{4}-\d\d-\d\d", date):
                self._retires = date[:10]


def fault_of(response: httpx2.Response) -> Fault:
    return Fault(response.status_code, response.text, response.headers)
