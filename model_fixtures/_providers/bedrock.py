"""Claude on Amazon Bedrock."""

from collections.abc import AsyncIterator
from functools import cache, partial
from typing import Any

import anthropic
import boto3
from botocore.eventstream import ParserError
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError
from botocore.parsers import ResponseParserError

from model_fixtures._endpoint import endpoint_of, region_of
from model_fixtures._providers._cloud import CloudClient, Secrets, SignIn
from model_fixtures._providers._request import RequestSettings
from model_fixtures._providers._wire import GarbledError, Json, as_dict, as_str
from model_fixtures.spec import ModelSpec

_FIX = (
    "Set AWS_BEARER_TOKEN_BEDROCK, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE "
    "(after `aws sso login`, if the profile uses it)."
)
_STATUS_OF_EXCEPTION = {"throttlingException": 429, "validationException": 400}


class BedrockClient(CloudClient):
    _version_with_temperature = "bedrock-2023-05-31"

    def __init__(self, spec: ModelSpec) -> None:
        region = region_of(spec)
        sign_in = None if endpoint_of(spec).key else _sign_in(spec, region)
        # Only with a middleware does the SDK turn AWS's binary stream into server-sent events.
        sdk_client = partial(
            anthropic.AsyncAnthropicBedrock, aws_region=region, middleware=[_pass_on]
        )
        super().__init__(spec, sdk_client, sign_in)

    async def _assemble(self, stream: AsyncIterator[Json], sent: RequestSettings) -> Json:
        try:
            body = await super()._assemble(stream, sent)
        except (ParserError, ResponseParserError, ValueError) as error:
            raise GarbledError(f"a damaged event stream: {error}") from None
        if status := _STATUS_OF_EXCEPTION.get(as_str(as_dict(body.get("error")).get("type"))):
            body["error"] |= {"code": status}
        return body


def _sign_in(spec: ModelSpec, region: str) -> SignIn:
    @cache
    def credentials() -> Any:
        if found := boto3.Session(region_name=region).get_credentials():
            return found
        raise NoCredentialsError

    def current() -> Secrets:
        now = credentials().get_frozen_credentials()
        return {
            "api_key": None,
            "aws_access_key": now.access_key,
            "aws_secret_key": now.secret_key,
            "aws_session_token": now.token,
        }

    # botocore raises a RuntimeError for credentials that have expired and cannot be renewed.
    sign_in = SignIn(current, (BotoCoreError, ClientError, RuntimeError, OSError, ValueError), _FIX)
    sign_in.check(spec)
    return sign_in


async def _pass_on(request: anthropic.APIRequest, send: anthropic.AsyncCallNext) -> Any:
    return await send(request)
