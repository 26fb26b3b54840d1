"""What a server's refusal means. Gateways pass on any provider's errors, so all are read alike."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cached_property

from model_fixtures._providers._wire import Json, as_dict, as_dicts
from model_fixtures.errors import ErrorKind

_QUOTA = re.compile(
    r"insufficient_quota|credit_balance_exhausted|billing_(hard_limit|not_active|error)"
    r"|spend_limit_reached|credit balance is too low|specified (workspace )?API usage limits"
    r"|budget_exceeded|insufficient (balance|credits)|credits are depleted|spending cap"
    r"|quotaId\W+\w*PerDay",
    re.IGNORECASE,
)
_BAD_KEY = re.compile(
    r"API_KEY_INVALID|API key (not valid|expired)|pass a valid API key|invalid_api_key"
    r"|authentication_error|permission_error",
    re.IGNORECASE,
)
_NO_MODEL = re.compile(
    r"model_not_found|model_decommissioned|DeploymentNotFound|(invalid|unknown|no such) model"
    r"|not a valid model|\bmodels?[ /:]*\S{0,200} (does not exist|(is |was )?not found"
    r"|is no longer (available|supported)"
    r"|(has been|was|is) (retired|deprecated|shut down|decommissioned))",
    re.IGNORECASE,
)
_POLICY = re.compile(
    r"content[ _](filter|(management )?policy)|data_inspection_failed|for safety reasons"
    r"|flagged_input|(input|prompt|content|request) (was|is|has been) flagged"
    r"|flagged as potentially violating|(blocked|rejected) by (\w+ ){0,2}(moderation|safety)",
    re.IGNORECASE,
)
_IN_FLIGHT = re.compile(r"in[-_ ]flight", re.IGNORECASE)
_MAX_DEPTH = 16
_DECODER = json.JSONDecoder(strict=False)
_STATUS_OF_TYPE = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
    "overloaded_error": 529,
}


@dataclass(frozen=True)
class Fault:
    status: int
    body: str
    headers: Mapping[str, str] = field(default_factory=dict)
    of_whole_batch: bool = False
    """A fault of a whole batch need not be about the row that it is read for."""

    @classmethod
    def of_error(cls, error: object) -> "Fault":
        """Wrap an error object from a stream, a batch or a 200, which has no HTTP status."""
        return cls(_status_in(error) or 500, json.dumps({"error": error}, ensure_ascii=False))

    @cached_property
    def _unwrapped(self) -> tuple[str, int | None]:
        return _unwrap(self.body)

    @property
    def message(self) -> str:
        """Return the sentence of the server that failed first, or else the whole body."""
        return self._unwrapped[0]

    @property
    def first_status(self) -> int:
        """A gateway may pass any error on as a 400 or a 5xx. Its provider's key is not ours."""
        inner = self._unwrapped[1] or self.status
        is_vague = self.status == 400 or self.status >= 500
        is_about_request = inner in (400, 413, 422, 429) or inner >= 500
        return inner if is_vague and is_about_request else self.status

    @property
    def is_policy_refusal(self) -> bool:
        return self.first_status in (400, 403, 422, 451) and bool(_POLICY.search(self.body))

    @property
    def is_cut_off(self) -> bool:
        """OpenAI and Groq may report as an error that a reply used up the token limit."""
        words = ("model output limit was reached", "max completion tokens reached")
        return self.first_status == 400 and any(each in self.body for each in words)

    @property
    def kind(self) -> ErrorKind:
        status, body = self.first_status, self.body[:20_000]
        if status == 402 and (self.retry_after is not None or _IN_FLIGHT.search(body)):
            # The credit is only held, for requests that will soon be settled.
            return ErrorKind.RATE_LIMIT
        if status == 402 or (status < 500 and _QUOTA.search(body)):
            return ErrorKind.QUOTA
        if status == 429:
            # One request above the whole allowance of a minute will never be let in.
            return ErrorKind.REJECTED if "Request too large" in body else ErrorKind.RATE_LIMIT
        if status in (408, 504, 524):
            return ErrorKind.TIMEOUT
        if status >= 500 or status in (409, 424, 425, 499):
            return ErrorKind.SERVER
        if self.is_policy_refusal:
            return ErrorKind.REJECTED
        if status != 401 and _NO_MODEL.search(body):
            return ErrorKind.RETIRED
        if status in (401, 403, 407) or _BAD_KEY.search(body):
            return ErrorKind.AUTH
        if status == 410 or (status == 404 and "model" in body.lower()):
            return ErrorKind.RETIRED
        if status == 404 and re.search(r"\b(batch|file)(\b|_)", self.message, re.IGNORECASE):
            return ErrorKind.REJECTED
        return ErrorKind.UNREACHABLE if status in (404, 405) else ErrorKind.REJECTED

    @property
    def retry_after(self) -> float | None:
        header = self.headers.get("retry-after", "")
        in_body = re.search(r'"retryDelay":\s*"([\d.]+)s"', self.body)
        waits = (
            _number(self.headers.get("retry-after-ms", "")) / 1000,
            _number(header),
            self._seconds_until(header),
            _number(in_body[1] if in_body else ""),
        )
        return max((max(wait, 0) for wait in waits if math.isfinite(wait)), default=None)

    def _seconds_until(self, date: str) -> float:
        if (then := _date(date)) is None:
            return math.nan
        # By the server's clock, where it gives it: ours may be ahead.
        return (then - (_date(self.headers.get("date", "")) or datetime.now(UTC))).total_seconds()


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def _date(text: str) -> datetime | None:
    try:
        date = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return date if date.tzinfo else date.replace(tzinfo=UTC)


def error_in(body: Json) -> object:
    """Return any error that a 200 holds in place of a reply. OpenRouter may put it in a choice."""
    choices = as_dicts(body.get("choices"))
    return body.get("error") or (choices[0].get("error") if choices else None)


def _status_in(error: object) -> int | None:
    fields = as_dict(error)
    code = str(fields.get("code"))
    if len(code) == 3 and code.isdecimal():
        return int(code)
    return _STATUS_OF_TYPE.get(str(fields.get("type")))


def _unwrap(body: str) -> tuple[str, int | None]:
    """Return the innermost message, or else the body, and the status of any error it quotes."""
    sentence, status, quotes = body, None, 0
    found: object = body
    for _ in range(_MAX_DEPTH):
        if isinstance(found, str):
            sentence, found, quotes = found, _quoted_json(found), quotes + 1
        elif isinstance(found, list) and found:  # Gemini wraps its errors in a list.
            found = found[0]
        elif isinstance(found, dict):
            if quotes > 1:
                status = _status_in(found) or status
            found = _inside(found)
        else:
            break
    return sentence, status


def _inside(error: Json) -> object:
    # OpenRouter's own message says only that its provider failed.
    raw = as_dict(error.get("metadata")).get("raw")
    sentences = map(error.get, ("message", "Message", "detail", "error"))
    return raw or as_dict(error.get("error")) or next(filter(None, sentences), None)


def _quoted_json(text: str) -> object:
    try:
        return _DECODER.raw_decode(text, text.index("{"))[0]
    except (ValueError, RecursionError):
        return None
