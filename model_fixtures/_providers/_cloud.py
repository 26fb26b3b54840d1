"""Claude on a cloud: the SDK writes the address and signs, with credentials that are kept fresh."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

import httpx2

from model_fixtures._providers._anthropic import AnthropicClient
from model_fixtures._providers._request import RequestSettings
from model_fixtures._providers._wire import Json
from model_fixtures.errors import ErrorKind, ModelError, SetupError
from model_fixtures.redaction import cleaner
from model_fixtures.spec import ModelSpec

Secrets = dict[str, str | None]
"""Each key names the attribute of the SDK's client that takes the secret."""


@dataclass(frozen=True)
class SignIn:
    """The SDK could sign in by itself, but then symgate would not know which secrets to hide."""

    current: Callable[[], Secrets]
    """This may block while it renews the secrets."""
    errors: tuple[type[Exception], ...]
    fix: str

    def check(self, spec: ModelSpec) -> None:
        try:
            self.current()
        except self.errors as error:
            raise SetupError(self.failure(spec, cleaner(spec)(str(error)))) from None

    def failure(self, spec: ModelSpec, words: str) -> str:
        return f"{spec.name} has no credentials that it can use ({words}). {self.fix}"


class CloudClient(AnthropicClient):
    _version_with_temperature: str

    def __init__(
        self, spec: ModelSpec, sdk_client: Callable[..., object], sign_in: SignIn | None
    ) -> None:
        """`sign_in` is None where the user has given a key."""
        super().__init__(spec, sdk_client)
        self._sign_in = sign_in
        self._secrets: set[str] = set()

    def _headers(self, settings: RequestSettings) -> dict[str, str]:
        return {}

    def _fields(self, settings: RequestSettings) -> Json:
        """A cloud reads the API's version from the body, and not from a header."""
        if settings.temperature is None:
            return super()._fields(settings)
        return {"anthropic_version": self._version_with_temperature} | super()._fields(settings)

    async def _post(self, path: str, body: Json, settings: RequestSettings) -> httpx2.Response:
        if self._sign_in:
            await self._renew(self._sign_in)
        # Not as bytes: the SDK moves the model from the body into the address.
        response: httpx2.Response = await self._sdk.post(
            path,
            cast_to=httpx2.Response,
            body=body,
            options={"headers": self._withheld},
            stream=settings.stream,
        )
        return response

    async def _renew(self, sign_in: SignIn) -> None:
        try:
            secrets = await asyncio.to_thread(sign_in.current)
        except sign_in.errors as error:
            # They worked when the run began, so the service that renews them may be back soon.
            message = sign_in.failure(self._spec, self._quoted(str(error)))
            raise ModelError(ErrorKind.UNREACHABLE, message) from None
        for name, value in secrets.items():
            setattr(self._sdk, name, value)
        if new := set(filter(None, secrets.values())) - self._secrets:
            self._secrets |= new
            self._quoted = cleaner(self._spec, *self._secrets)
